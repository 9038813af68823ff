"""Runs the programs in the docs against the packages in dist/, and checks what the docs refer to.

A code block is a file if its first line is a comment that holds only a file name. The files of one
page are written, and run if they are programs, in order and in one empty folder. If the next block
is a `text` block, it is the program's exact output. Any other code block is a fragment.
"""

import dataclasses
import inspect
import json
import os
import platform
import re
import subprocess
import sys
import textwrap
import typing
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import runsdk

ROOT = Path(__file__).parents[2]
TOOLS = Path(sys.prefix) / "bin"
CPP = ROOT / f"dist/runsdk-{json.loads((ROOT / 'package.json').read_text())['version']}"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]

FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) ([\w./-]*\.\w+)\n")
LOOKS_COMPLETE = re.compile(
    r"""\bint main\b|^\s*import runsdk(?![\w.])|^\s*from runsdk import"""
    r"""|(?:from |require\()['"]runsdk['"]""",
    re.MULTILINE,
)
FROM_A_REGISTRY = re.compile(
    r"""\b(?:pip3?|pipx|uv|poetry|npm|pnpm|yarn|bun)\s+(?:install|add|i)\s+"""
    r"""(?:[\w@'"][^\s`]* +|-[^\s`]* +)*['"]?runsdk(?![\w/-]|\.\w)"""
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@dataclasses.dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file_name(self) -> str | None:
        comment = FILE_NAME.match(self.text)
        return comment[1] if comment else None


def blocks_of(page: Path) -> list[Block]:
    found = FENCED.findall(page.read_text())
    return [Block(language, textwrap.dedent(text)) for language, text in found]


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def section_of(page: Path, heading: str) -> str:
    """The text between this heading and the next heading of any level."""
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#+ |\Z)", prose_of(page), re.M | re.S)
    assert section, f"{page.name} has no heading {heading!r}"
    return section[1]


def run(*command: str | Path, folder: Path) -> str:
    environment = {
        "HOME": str(folder.parent),
        "PATH": os.pathsep.join([str(CPP / "bin"), str(TOOLS), os.defpath]),
        "PYTHONPATH": str(ROOT / "dist/python"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    result = subprocess.run(
        command, cwd=folder, env=environment, input="", capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def run_program(file: Path, folder: Path) -> str:
    match file.suffix:
        case ".py":
            return run(sys.executable, file, folder=folder)
        case ".mjs" | ".cjs" | ".js" | ".mts":
            return run(TOOLS / "node", file, folder=folder)
        case ".cc":
            compiler = TOOLS / f"{platform.machine()}-conda-linux-gnu-c++"
            program = file.with_suffix("")
            flags = [f"-I{CPP}/include", f"-L{CPP}/lib", f"-Wl,-rpath,{CPP}/lib", "-lrunsdk"]
            run(compiler, "-std=c++20", file, *flags, "-pthread", "-o", program, folder=folder)
            return run(program, folder=folder)
    pytest.fail(f"{file.name} is neither data nor a kind of program that this test can run")


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """An empty folder, from which Node finds runsdk and the packages that the tests have."""
    modules = tmp_path / "node_modules"
    modules.mkdir()
    (modules / "runsdk").symlink_to(ROOT)
    for package in (ROOT / "node_modules").iterdir():
        (modules / package.name).symlink_to(package)
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(block.file_name for block in blocks_of(page))],
    ids=lambda page: page.name,
)
def test_complete_programs_print_what_the_page_says(page: Path, folder: Path) -> None:
    blocks = blocks_of(page)
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if block.file_name is None:
            continue
        file = folder / block.file_name
        file.parent.mkdir(parents=True, exist_ok=True)
        # JSON has no comments, so the name is left out of such a file.
        file.write_text(block.text.partition("\n")[2] if file.suffix == ".json" else block.text)
        if file.suffix in (".toml", ".json"):
            continue
        printed = run_program(file, folder)
        if following and following.language == "text":
            assert printed == following.text, block.file_name


def test_the_readme_has_a_complete_program_in_each_language() -> None:
    names = [block.file_name for block in blocks_of(ROOT / "README.md")]
    assert {Path(name).suffix for name in names if name} >= {".py", ".mjs", ".cc"}


@each_page
def test_no_fragment_looks_complete(page: Path) -> None:
    fragments = [block.text for block in blocks_of(page) if block.file_name is None]
    assert [text for text in fragments if LOOKS_COMPLETE.search(text)] == []


def anchors_of(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings. It numbers a heading that repeats."""
    anchors: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = first = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        anchors.add(anchor)
    return anchors


def broken_links(page: Path) -> Iterator[str]:
    outside_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", outside_code):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


@each_page
def test_links_lead_somewhere(page: Path) -> None:
    assert list(broken_links(page)) == []


@each_page
def test_no_page_installs_runsdk_from_a_registry(page: Path) -> None:
    assert FROM_A_REGISTRY.findall(page.read_text()) == []


def test_the_figures_in_the_readme_are_those_of_the_performance_page() -> None:
    figure = re.compile(r"\d+(?:[.,]\d+)*")
    # The benchmark's table gives the 1,000 live runs as ten times 100.
    measured = figure.findall((ROOT / "docs/performance.md").read_text()) + ["1,000"]
    speed = section_of(ROOT / "README.md", "Speed")
    assert set(figure.findall(speed)) <= set(measured)
    writes = re.search(
        r"([\d,]+) durable writes a second on SQLite and ([\d,]+) on PostgreSQL, or ([\d,]+) with",
        speed,
    )
    row = f"| 64 runs in one process | {writes[1]} | {writes[2]} | {writes[3]} |"
    assert row in (ROOT / "docs/performance.md").read_text()


def names_under(page: str, heading: str) -> set[str]:
    """The names in the first column of the tables under a heading, without their parameters."""
    cells = re.findall(r"^\|([^|]*)\|", section_of(ROOT / "docs" / page, heading), re.MULTILINE)
    return set(re.findall(r"`(\w+)[^`]*`", "".join(cells)))


def test_the_node_page_lists_what_the_package_declares(folder: Path) -> None:
    members = json.loads(run(TOOLS / "node", Path(__file__).parent / "declared.js", folder=folder))
    declared = {
        "Runtime options": members["RuntimeOptions"],
        "Pool options": members["PoolOptions"],
        # The overloads of hostFunction add inputSchema.
        "Function options": [*members["FunctionOptions"], "inputSchema"],
        "Run options": members["RunOptions"],
        "Resume options": members["ResumeOptions"],
        "Rules": members["Ruling"],
        "The call object": members["Call"],
        "Outcomes": members["Outcome"],
        "Requests": members["Request"],
        "Methods": members["Runtime"],
    }
    for heading, names in declared.items():
        assert names_under("node.md", heading) == set(names), heading


def options_of(method: Callable[..., object]) -> list[str]:
    """The keys of the TypedDict in the method's `**options: Unpack[...]`."""
    (options,) = typing.get_args(typing.get_type_hints(method)["options"])
    return list(options.__annotations__)


def fields_of(record: type) -> list[str]:
    return [field.name for field in dataclasses.fields(record)]


def methods_of(owner: type) -> list[str]:
    """The public methods and properties, without the blocking version of each coroutine."""
    members = inspect.getmembers(owner, lambda one: callable(one) or isinstance(one, property))
    return [name for name, _ in members if not re.search("^_|_sync$", name)]


def test_the_python_page_lists_what_the_package_declares() -> None:
    def members_of_call(call: runsdk.Call) -> list[str]:
        return [name for name in dir(call) if not name.startswith("_")]

    with runsdk.Runtime(functions={"members": members_of_call}) as runtime:
        call_members = runtime.run_sync("return await members()").value
    declared = {
        "Runtime options": options_of(runsdk.Runtime.__init__),
        "Pool options": list(runsdk.PoolOptions.__annotations__),
        "Function options": options_of(runsdk.Runtime.function),
        "Run options": options_of(runsdk.Runtime.run),
        "Resume options": options_of(runsdk.Runtime.resume),
        "Rules": fields_of(runsdk.Verdict),
        "The call object": call_members,
        "Outcomes": fields_of(runsdk.Outcome) + methods_of(runsdk.Outcome),
        "Requests": fields_of(runsdk.Request),
        "Decisions": methods_of(runsdk.Request),
        "Methods": methods_of(runsdk.Runtime),
    }
    for heading, names in declared.items():
        assert names_under("python.md", heading) == set(names), heading
