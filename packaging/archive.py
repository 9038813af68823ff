"""Makes the wheels, the npm tarball and the C++ archive of what stage.py laid out."""

import tarfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from places import CPP, DIST, ENV, MACHINE, VERSION, run
from portable_wheel import make_portable_wheel
from wheel.wheelfile import WheelFile
from wheel_info import info_files

# The sysroot in environment.yml sets the version of glibc.
_PLATFORM = f"manylinux_2_28_{MACHINE}"


def make_wheel(abi: str, module: str) -> None:
    tag = f"{abi}-{_PLATFORM}"
    with WheelFile(DIST / f"runsdk-{VERSION}-{tag}.whl", "w") as wheel:
        for file in sorted((DIST / "python").rglob("*")):
            other_module = file.match("_native.*.so") and not file.name.startswith(module)
            if file.is_file() and not other_module and "__pycache__" not in file.parts:
                wheel.write(file, str(file.relative_to(DIST / "python")))
        for name, text in info_files(tag).items():
            wheel.writestr(name, text)


def make_cpp_archive(target: Path) -> None:
    with tarfile.open(target, "w:gz", compresslevel=6, dereference=True) as archive:
        archive.add(
            CPP, CPP.name, filter=lambda f: f.replace(uid=0, gid=0, uname="", gname="", deep=False)
        )


def make_npm_tarball() -> None:
    run(ENV / "bin/npm", "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", DIST)


def main() -> None:
    with ThreadPoolExecutor() as pool:
        jobs: list[Future[Any]] = [
            pool.submit(make_wheel, "cp311-cp311", "_native.cpython-311"),
            pool.submit(make_wheel, "cp312-abi3", "_native.abi3"),
            pool.submit(make_cpp_archive, DIST / f"{CPP.name}-linux-{MACHINE}.tar.gz"),
            pool.submit(make_npm_tarball),
            pool.submit(make_portable_wheel, DIST),
        ]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main()
