"""Lays out the arm64 packages in build/arm64/dist with the code of packaging/.

That code takes libraries and tools from its conda environment, so it is given a folder that looks
like an environment for arm64, and holds Debian's libraries.
"""

import importlib
import re
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
ARM64 = ROOT / "build/arm64"
GLIBC = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|resolv)\.so")


def make_environment(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    (folder / "lib").mkdir()
    for name in ("patchelf", "esbuild", "node"):
        (folder / "bin" / name).symlink_to(Path(sys.prefix, "bin", name))
    for name in ("strip", "nm"):
        starter = ARM64 / f"tools/starters/aarch64-linux-gnu-{name}"
        (folder / f"bin/aarch64-conda-linux-gnu-{name}").symlink_to(starter)
    for library in (ARM64 / "root/usr/lib/aarch64-linux-gnu").glob("*.so.*"):
        if library.exists() and not GLIBC.match(library.name):
            (folder / "lib" / library.name).hardlink_to(library.resolve())
    return folder


def main() -> None:
    sys.path.insert(0, str(ROOT / "packaging"))
    places = vars(importlib.import_module("places"))
    places.update(
        ENV=make_environment(ARM64 / "environment"),
        MACHINE="aarch64",
        DIST=ARM64 / "dist",
        CPP=ARM64 / "dist/cpp",
    )
    importlib.import_module("stage").main(ARM64 / "build")


if __name__ == "__main__":
    main()
