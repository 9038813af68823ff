"""Runs the arm64 build on an arm64 kernel under QEMU. `make test-arm64` runs these tests."""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
NATIVE_CLI = ROOT / "build/bin/runsdk"
BIN = ROOT / "build/arm64/build/bin"
DIST = ROOT / "build/arm64/dist"
HOSTS = ROOT / "tests/packages/hosts"
SUITES = {
    "sandbox": ["Sandbox", "TakenOverTask", "TakenOverReplay", "Pool", "Script"],
    "limits": ["Limits", "Meters"],
    "replay": ["Replay", "Machine", "Continuation", "Frozen"],
}


@dataclass
class Machine:
    page_kib: str
    shared: Path

    def run(self, *command: str | Path, status: int = 0) -> str:
        """Boots the machine for one command, and gives the command's standard output."""
        line = f"{shlex.join(map(str, command))} >{shlex.quote(str(self.shared / 'output'))}"
        boot = [HERE / "boot.sh", self.page_kib, self.shared, "sh", "-c", line]
        result = subprocess.run(boot, capture_output=True, text=True)
        output = self.shared / "output"
        said = output.read_text() if output.exists() else ""
        assert result.returncode == status, said + result.stdout + result.stderr
        return said


def run_here(*command: str | Path, status: int = 0) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(params=os.environ["RUNSDK_TEST_PAGES"].split(), ids="{}KiB".format)
def machine(request: pytest.FixtureRequest, tmp_path: Path) -> Machine:
    return Machine(request.param, tmp_path)


def test_the_machine_is_arm64_with_every_layer_of_the_sandbox(machine: Machine) -> None:
    line = "uname -m; grep -m 1 KernelPageSize /proc/self/smaps; $0 doctor --json"
    name, pages, report = machine.run("sh", "-c", line, BIN / "runsdk").split("\n", 2)
    assert (name, pages.split()[1]) == ("aarch64", machine.page_kib)
    assert [layer["name"] for layer in json.loads(report)["layers"] if not layer["active"]] == []


def test_the_demo(machine: Machine) -> None:
    said = machine.run("examples/refunds/demo.sh", BIN / "refund_desk")
    assert "Each refund happened once" in said


@pytest.mark.parametrize("topic", SUITES)
def test_the_suites(machine: Machine, topic: str) -> None:
    chosen = ":".join(f"{suite}.*" for suite in SUITES[topic])
    said = machine.run(BIN / "runsdk_tests", f"--gtest_filter={chosen}")
    assert set(re.findall(r"\[ +OK \] (\w+)\.", said)) == set(SUITES[topic])


@pytest.mark.parametrize("direction", ["to arm64", "from arm64"])
def test_a_paused_run_moves(machine: Machine, direction: str) -> None:
    sides = [(run_here, NATIVE_CLI), (machine.run, BIN / "runsdk")]
    (first, first_cli), (second, second_cli) = sides if direction == "to arm64" else sides[::-1]
    notes = machine.shared / "notes"
    notes.mkdir()
    flags = ("--json", f"--store={machine.shared}/runs.db")
    start = ("run", HERE / "travel.ts", "--kv", f"--write={notes}", *flags)
    (request,) = json.loads(first(first_cli, *start, status=3))["requests"]
    outcome = json.loads(second(second_cli, "approve", request["id"], *flags))
    assert outcome["value"] == {"computesTheSame": True, "keepsFloats": True}
    assert "sin" in json.loads((notes / "before.json").read_text())


def test_a_run_paused_by_the_node_package_is_resumed_by_the_python_package(
    machine: Machine,
) -> None:
    package = machine.shared / "node_modules/runsdk"
    package.mkdir(parents=True)
    shutil.copy(ROOT / "package.json", package)
    (package / "dist").symlink_to(DIST)
    in_node = ("node", shutil.copy(HOSTS / "host.mjs", machine.shared))
    source = "return (await gate(await echo(Uint8Array.of(1, 171)))).toHex()"
    store = machine.shared / "runs.db"
    paused = machine.run(*in_node, store, "start", source).split()
    in_python = (f"PYTHONPATH={DIST}/python", "python3", HOSTS / "host.py")
    assert machine.run("env", *in_python, store, "resume", *paused) == "01ab\n"


def test_the_command_of_the_cpp_package(machine: Machine) -> None:
    line = "echo 'return 6 * 7' | $0 run - --json --store :memory:"
    assert json.loads(machine.run("sh", "-c", line, DIST / "cpp/bin/runsdk"))["value"] == 42
