"""The files that describe a wheel."""

import tomllib

from places import ROOT, VERSION

INFO = f"runsdk-{VERSION}.dist-info"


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
    return "\n".join(lines) + "\n\n" + (ROOT / "docs/python.md").read_text("utf-8")


def info_files(tag: str) -> dict[str, str]:
    """The text of each file but RECORD, by its path in the wheel."""
    return {
        f"{INFO}/METADATA": _metadata(),
        f"{INFO}/WHEEL": (
            f"Wheel-Version: 1.0\nGenerator: runsdk\nRoot-Is-Purelib: false\nTag: {tag}\n"
        ),
        f"{INFO}/entry_points.txt": "[console_scripts]\nrunsdk = runsdk.__main__:main\n",
    }
