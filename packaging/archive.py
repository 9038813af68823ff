"""Makes the wheels, the npm tarball and the C++ archive of what stage.py laid out."""

import tarfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from places import CPP, DIST, ENV, MACHINE, ROOT, VERSION, run
from wheel.wheelfile import WheelFile

# The sysroot in environment.yml sets the version of glibc.
_PLATFORM = f"manylinux_2_28_{MACHINE}"


def _metadata() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        *(f"Provides-Extra: {extra}" for extra in extras),
        *(f'Requires-Dist: {one}; extra == "{extra}"' for extra in extras for one in extras[extra]),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join(lines) + "\n\n" + (ROOT / "docs/python.md").read_text()


def make_wheel(abi: str, module: str) -> None:
    tag, info = f"{abi}-{_PLATFORM}", f"runsdk-{VERSION}.dist-info"
    with WheelFile(DIST / f"runsdk-{VERSION}-{tag}.whl", "w") as wheel:
        for file in sorted((DIST / "python").rglob("*")):
            other_module = file.match("_native.*.so") and not file.name.startswith(module)
            if file.is_file() and not other_module and "__pycache__" not in file.parts:
                wheel.write(file, str(file.relative_to(DIST / "python")))
        wheel.writestr(f"{info}/METADATA", _metadata())
        wheel.writestr(
            f"{info}/WHEEL",
            f"Wheel-Version: 1.0\nGenerator: runsdk\nRoot-Is-Purelib: false\nTag: {tag}\n",
        )
        wheel.writestr(
            f"{info}/entry_points.txt", "[console_scripts]\nrunsdk = runsdk.__main__:main\n"
        )


def make_cpp_archive(target: Path) -> None:
    with tarfile.open(target, "w:gz", compresslevel=6, dereference=True) as archive:
        archive.add(
            CPP, CPP.name, filter=lambda f: f.replace(uid=0, gid=0, uname="", gname="", deep=False)
        )


def make_npm_tarball() -> None:
    run(ENV / "bin/npm", "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", DIST)


def main() -> None:
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(make_wheel, "cp311-cp311", "_native.cpython-311"),
            pool.submit(make_wheel, "cp312-abi3", "_native.abi3"),
            pool.submit(make_cpp_archive, DIST / f"{CPP.name}-linux-{MACHINE}.tar.gz"),
            pool.submit(make_npm_tarball),
        ]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main()
