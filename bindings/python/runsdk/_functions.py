"""Host functions, as the application writes them and as the core is told of them."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Union, Unpack

from ._call import Verdict
from ._capabilities import Capability, Hooks
from ._decimals import Decimals
from ._errors import RunsdkError
from ._signature import Signature

Effect = Literal["read", "write", "destructive"]


class ToolOptions(TypedDict, total=False):
    unknown_keys: Literal["refuse", "drop"]
    """By default, a key that the annotations do not list fails the call with INVALID_ARGUMENTS.
    With "drop", the key is left out.
    """
    timeout_ms: int
    """How long one call may take; by default, 10 minutes."""


class FunctionOptions(ToolOptions, total=False):
    description: str
    """Describes the function to a model. The default is its docstring."""
    input_schema: Mapping[str, Any]
    """A JSON Schema that replaces the parameters' annotations. A script then passes one value. The
    function gets its members as keywords, or all of it if its only parameter is not one of them.
    """
    output_schema: Mapping[str, Any]
    """A JSON Schema that replaces the return annotation. For an iterator, it is that of an item."""
    effect: Effect
    idempotent: bool
    """Declares that a second call with the same idempotency key is harmless, so a call whose
    outcome is unknown is retried.
    """
    repeatable: bool
    """Declares that making the same call again is harmless even in another run, as when a key is
    set to a value. A session then does not remember its calls.
    """
    labels: Sequence[str]
    """Labels for everything that the function returns or raises, such as "private". Policies can
    match them in the run's later calls.
    """
    version: str
    """Change the version when the function's behavior changes. An approval, a plan or a grant is
    valid for one version only.
    """
    group: str
    """Functions of the same group run one call at a time, so they can share a database session."""
    synchronous: bool
    """The script gets the result instead of a promise, and is blocked until the result arrives."""
    batch_size: int
    """The most items of an iterator that a read fetches ahead of the script; by default, 1,000."""
    max_values: int
    """The most values in the arguments for pydantic to check: 50,000 by default, 0 for no limit."""
    approval: bool | Callable[..., bool | Verdict | Awaitable[bool | Verdict]]
    """Whether a call needs approval: a bool, or a rule that takes the checked arguments in order.
    """
    secret: Sequence[str]
    """Paths to keep out of receipts and logs: "card.number" in the arguments, or "result.token"."""
    simulate: Callable[..., Any]
    """Called instead of the function in a preview, with the checked arguments in order. It returns
    what the function would.
    """


def _signature_of(run: Callable[..., Any], options: FunctionOptions) -> Signature:
    given, returned = options.get("input_schema"), options.get("output_schema")
    if given is None and returned is None:
        return Signature(run, options.get("secret") or ())
    # Only here, since jsonschema is slow to import.
    from ._json_schemas import SchemaResult, SchemaSignature

    secret = options.get("secret") or ()
    signature = Signature(run, secret) if given is None else SchemaSignature(run, given)
    if returned is not None:
        signature.result = SchemaResult(returned)
    return signature


# Where `Runtime.function` leaves a function's name and options, for `call_function`.
DECORATED = "__runsdk_function__"


class HostFunction:
    """A function with its options. Its annotations give the argument check and the declaration."""

    def __init__(self, run: Callable[..., Any], **options: Unpack[FunctionOptions]) -> None:
        self.run = run
        self.options = options
        self.signature = _signature_of(run, options)

    @property
    def has_secrets(self) -> bool:
        return bool(self.options.get("secret")) or self.signature.holds_secrets

    def spec(self, name: str, decimals: Decimals) -> dict[str, Any]:
        is_ours = inspect.isfunction(self.run) or inspect.ismethod(self.run)
        spec = {"description": inspect.getdoc(self.run) if is_ours else None, **self.options}
        spec = {
            key: one for key, one in spec.items() if key not in ("input_schema", "output_schema")
        }
        spec |= {hook: "callback" for hook in ("approval", "simulate") if callable(spec.get(hook))}
        return {**self.signature.spec(decimals), **spec, "name": name, "checks": True}


# A name may have dots in it, or stand for a namespace.
Functions = Mapping[str, Union[Callable[..., Any], HostFunction, Capability, "Functions"]]


class FunctionTable:
    def __init__(self, functions: Functions | None, decimals: Decimals) -> None:
        self._decimals = decimals
        self.specs: list[dict[str, Any]] = []
        self.by_name: dict[str, list[HostFunction]] = {}
        """Every function that a name has had, oldest first. An attempt may still use an old one."""
        self.hooks: Hooks = {}
        self._add(functions or {}, "")

    def revised(self, more: "FunctionTable") -> list[dict[str, Any]]:
        """The specs of `more`, each with the number of earlier functions of its name, if any."""
        counts = (len(self.by_name.get(spec.get("name", ""), ())) for spec in more.specs)
        return [s | {"revision": n} if n else s for s, n in zip(more.specs, counts, strict=True)]

    def extend(self, more: "FunctionTable") -> None:
        for name, functions in more.by_name.items():
            self.by_name.setdefault(name, []).extend(functions)
        self.hooks.update(more.hooks)

    def _add(self, functions: Functions, prefix: str) -> None:
        for key, member in functions.items():
            name = prefix + key
            if isinstance(member, Capability):
                if member._name not in (name, ""):
                    problem = f"functions: {name} must have the name {member._name}"
                    raise RunsdkError("INVALID_OPTION", problem)
                self.specs.append(member._spec(self.hooks) | {"namespace": name})
            elif isinstance(member, Mapping):
                self._add(member, name + ".")
            elif isinstance(member, HostFunction) or callable(member):
                hosted = member if isinstance(member, HostFunction) else HostFunction(member)
                self.specs.append(hosted.spec(name, self._decimals))
                self.by_name[name] = [hosted]
            else:
                problem = f"functions: {name} must be a function, a HostFunction or a dict of them"
                raise RunsdkError("INVALID_OPTION", problem)
