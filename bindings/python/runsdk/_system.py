"""Loads the native part on first use, so that the package can be imported on any system."""

import functools
import platform
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ._errors import RunsdkError

if TYPE_CHECKING:
    from ._native import Bridge


class Native(NamedTuple):
    Bridge: "type[Bridge]"
    model_text: Callable[[str], str]
    model_content: Callable[[str], str]


def _unsupported(why: str) -> RunsdkError:
    needs = "a runtime needs Linux on x86-64 or arm64, with glibc 2.28 or later"
    return RunsdkError("UNSUPPORTED_SYSTEM", f"{needs}; {why}")


def require_native_part() -> None:
    """Raises UNSUPPORTED_SYSTEM or NATIVE_PART_MISSING. It loads nothing."""
    system, machine = platform.system(), platform.machine()
    if system != "Linux" or machine not in ("x86_64", "aarch64"):
        raise _unsupported(f"this is {system} on {machine}. Use a container or a VM.")
    library, version = platform.libc_ver()
    if library != "glibc" or [int(part) for part in version.split(".")[:2]] < [2, 28]:
        raise _unsupported("this system has an older glibc or, as Alpine, none.")
    if not (folder := Path(__file__).parent / "native").is_dir():
        raise RunsdkError(
            "NATIVE_PART_MISSING",
            f"there is no {folder}. Install the manylinux wheel for {machine}, which needs glibc "
            "2.28 or later. The wheel for any system cannot make a runtime.",
        )


@functools.cache
def native() -> Native:
    require_native_part()
    try:
        from ._native import Bridge, model_content, model_text
    except ImportError as error:
        raise _unsupported(f"its library does not load here: {error}") from error
    return Native(Bridge, model_text, model_content)
