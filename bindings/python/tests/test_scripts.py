"""Compiled scripts, modules, and what a model is told."""

import os
import pickle

import pydantic
import pytest
import runsdk


def test_compile_run_and_map():
    with runsdk.Runtime() as runtime:
        with pytest.raises(runsdk.CompileError) as caught:
            runtime.compile_sync("qty *\n)")
        assert (caught.value.code, caught.value.line) == ("SYNTAX_ERROR", 2)
        assert pickle.loads(pickle.dumps(caught.value)).line == 2

        @runtime.function(effect="read")
        def rebate(qty: int, call: runsdk.Call) -> int:
            if qty > 100:
                raise LookupError(call.context)
            return 1

        script = runtime.compile_sync(
            "qty * price - (qty > 9 ? await rebate(qty) : 0)",
            input_as_globals=True,
            globals={"price": 2},
            context="acme",
        )
        assert script.run_sync({"qty": 3}).value == 6
        outcomes = script.map_sync({"qty": qty} for qty in (1, object(), 10, 101, 20))
        assert [o.error.code if o.error else o.value for o in outcomes] == [
            2,
            "NOT_SERIALIZABLE",
            19,
            "HOST_ERROR",
            39,
        ]
        assert outcomes[3].error.cause.args == ("acme",)
        with pytest.raises(runsdk.RunsdkError, match="list of inputs"):
            script.map_sync({"qty": 1})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_script_compiled_before_a_fork_works_on_both_sides():
    with runsdk.Runtime() as runtime:
        script = runtime.compile_sync("input + 1", reuse=True)
        child = os.fork()
        if child == 0:
            status = 1
            try:
                status = script.run_sync(41).value
                runtime.close()
            finally:
                os._exit(status)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 42
        assert script.run_sync(1).value == 2


def test_modules_eval_and_synchronous_functions():
    async def load(name):
        return f"export default '{runsdk.current_call().scope}'" if name == "b" else None

    functions = {"two": runsdk.HostFunction(lambda: 2, synchronous=True)}
    modules = {"a": "export { default } from 'b'"}
    with runsdk.Runtime(
        functions=functions, modules=modules, load_module=load, allow_eval=True
    ) as runtime:
        assert runtime.run_sync("import a from 'a'; a + eval('two()')", scope="s").value == "s2"
        assert runtime.run_sync("import 'c'").error.code == "MODULE_NOT_FOUND"


def test_an_undeliverable_result_is_the_cause_of_no_other_failure():
    functions = {"odd": runsdk.HostFunction(lambda: object(), effect="read")}
    with runsdk.Runtime(functions=functions) as runtime:
        assert runtime.run_sync("await odd()").error.cause is not None
        outcome = runtime.run_sync("await odd().catch(() => {}); return { f() {} }")
        assert (outcome.error.code, outcome.error.cause) == ("NOT_SERIALIZABLE", None)


class Folder(pydantic.BaseModel):
    name: str = pydantic.Field(description="As shown")
    inside: list["Folder"] = []


def test_what_a_model_is_told():
    with runsdk.Runtime(keys=[b"1" * 32]) as runtime:

        @runtime.function("drive.make-folder", approval=True)
        def make(folder: Folder) -> Folder:
            """Creates a directory."""
            return folder

        runtime.add({"mail.send": lambda: None})
        assert "make_folder(folder: Types.Folder)" in runtime.types()
        assert "/** As shown */ name: string;" in runtime.types()
        assert "inside?: Types.Folder[]" in runtime.types()
        assert "drive" not in runtime.types(allow=["mail.*"])
        assert "mail" not in runtime.search("new directories", max_chars=1000)
        assert "globals: drive, mail." in runtime.instructions()

        def text(source, **options):
            return runtime.run_sync(source).to_model_text(**options)

        assert text("console.warn(1); [2n, new Date(0)]") == (
            "Completed. Result: [2,Date(1970-01-01T00:00:00Z)]\nLogs:\n  warn: 1"
        )
        assert 'approval of drive.make-folder(folder: {"name":"a"' in text(
            "drive.make_folder({name: 'a'})"
        )
        assert text("await sleep(1e9)").startswith("Paused until 2")
        assert text("await mail.send();\nnull.x").endswith(
            "mail.send at line 1 took effect\n    () gave null"
        )
        assert len(text("'x'.repeat(9999)", max_chars=100)) <= 100
