"""Copies programs and libraries with all that they need but glibc, so that they run anywhere."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from places import ENV, MACHINE, run

_PATCHELF = ENV / "bin/patchelf"
_PREFIX = "runsdk_"
# The linker defines these in every file.
_LINKER_SYMBOLS = {"_init", "_fini", "_end", "_edata", "__bss_start"}


def _binutil(name: str) -> Path:
    return ENV / f"bin/{MACHINE}-conda-linux-gnu-{name}"


def _needed(file: Path) -> list[str]:
    return run(_PATCHELF, "--print-needed", file).split()


def libraries_of(files: Iterable[Path], leave: Collection[str] = ()) -> set[str]:
    """The names of the environment's libraries that the files need, directly or not."""
    found: set[str] = set()
    todo = list(files)
    while todo:
        for name in set(_needed(todo.pop())) - found - set(leave):
            if (ENV / "lib" / name).exists():
                found.add(name)
                todo.append(ENV / "lib" / name)
    return found


def copy(source: Path, target: Path, search: str = "$ORIGIN") -> Path:
    """`search` is where the copy looks for its libraries."""
    target.parent.mkdir(parents=True, exist_ok=True)
    run(_binutil("strip"), "--strip-unneeded", "-o", target, source)
    target.chmod(0o755)
    run(_PATCHELF, "--remove-rpath", target)
    run(_PATCHELF, "--force-rpath", "--set-rpath", search, target)
    return target


def _exports(library: Path) -> set[str]:
    lines = run(_binutil("nm"), "--dynamic", "--defined-only", library).splitlines()
    # Those of type A name versions.
    named = (re.split("[ @]", line)[2] for line in lines if line.split()[1] != "A")
    return set(named) - _LINKER_SYMBOLS


def add_privately(libraries: Collection[str], users: Iterable[Path], folder: Path) -> None:
    """Puts libraries in `folder` under names and symbols of their own, and points `users` at them.

    Node exports its own libuv, OpenSSL and SQLite, and Python loads the system's. If only the files
    were renamed, the loader would still bind our calls to those.
    """
    copies = {name: copy(ENV / "lib" / name, folder / (_PREFIX + name)) for name in libraries}
    symbols = set().union(*map(_exports, copies.values()))
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.write("".join(f"{symbol} {_PREFIX}{symbol}\n" for symbol in sorted(symbols)))
        renames.flush()
        for file in [*copies.values(), *users]:
            run(_PATCHELF, "--rename-dynamic-symbols", renames.name, file)
            for name in set(_needed(file)) & set(copies):
                run(_PATCHELF, "--replace-needed", name, copies[name].name, file)
    for file in copies.values():
        run(_PATCHELF, "--set-soname", file.name, file)


def add_sandbox_programs(programs: Collection[Path], folder: Path) -> set[str]:
    """They are programs of their own, so plain copies will do. Gives the libraries they took."""
    libraries = libraries_of(programs)
    for program in programs:
        copy(program, folder / program.name)
    for name in libraries:
        copy(ENV / "lib" / name, folder / name)
    return libraries


def link_tree(source: Path, target: Path) -> None:
    shutil.copytree(source, target, copy_function=lambda a, b: Path(b).hardlink_to(a))
