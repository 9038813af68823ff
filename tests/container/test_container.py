"""Builds the stages of the Dockerfile with Podman, and runs them under runc, as Docker does.

Each container has Podman's default seccomp profile. `make test-container` runs these tests.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
WORK = ROOT / "build/container"
PODMAN = (
    "podman",
    f"--root={WORK}/storage",
    "--storage-driver=overlay",
    # A mount that stayed would keep `make clean` from removing the folder.
    "--storage-opt=overlay.skip_mount_home=true",
    "--runroot=/run/runsdk-test-container",
    f"--tmpdir={WORK}/state",
    "--runtime=runc",
    "--cgroup-manager=cgroupfs",
    "--events-backend=none",
)
# Podman's own limits may be more than this machine allows.
START = ("run", "--network=none", "--ulimit=nofile=4096", "--ulimit=nproc=4096")
# The flags that docs/containers.md recommends.
STRICT = ("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges")
AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


def podman(*arguments: str | Path, given: str = "", status: int = 0) -> str:
    result = subprocess.run([*PODMAN, *arguments], input=given, capture_output=True, text=True)
    assert result.returncode == status, (result.stdout + result.stderr)[-8000:]
    return result.stdout.strip()


def run(*arguments: str | Path, given: str = "", status: int = 0) -> str:
    return podman(*START, "--rm", "--interactive", *arguments, given=given, status=status)


def exists(image: str) -> bool:
    return podman("images", "--quiet", f"--filter=reference={image}") != ""


def build(stage: str) -> str:
    """Gives the name of the stage's image."""
    if not exists("localhost/base"):
        names = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
        settings = [f"--change=ENV {name}={AUTHORITIES}" for name in names]
        path = "--change=ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        podman("import", path, *settings, WORK / "base.tar", "localhost/base")
    if not exists("localhost/micromamba"):
        podman("import", WORK / "micromamba.tar", "localhost/micromamba")
    stand_ins = ("--build-arg=BASE=localhost/base", "--build-arg=MICROMAMBA=localhost/micromamba")
    image = f"localhost/stage-{stage}"
    podman(
        "build",
        "--pull=never",
        "--network=host",
        *stand_ins,
        f"--target={stage}",
        "-t",
        image,
        ROOT,
    )
    return image


@pytest.fixture(scope="module")
def image() -> Iterator[str]:
    yield build("runsdk")
    podman("image", "prune", "--force")


@pytest.fixture
def volume() -> Iterator[str]:
    name = podman("volume", "create")
    yield f"--volume={name}:/data"
    podman("volume", "rm", "--force", name)


def script(image: str, source: str, *flags: str, status: int = 0) -> Any:
    return json.loads(
        run(*STRICT, image, "run", "-", "--json", *flags, given=source, status=status)
    )


def test_the_user_has_no_privileges_and_cannot_change_the_program(image: str) -> None:
    said = run("--entrypoint=cat", image, "/proc/self/status")
    status = dict(line.split(":\t") for line in said.splitlines())
    assert status["Uid"].split() == ["10001"] * 4
    assert int(status["CapEff"], 16) == 0
    assert status["Seccomp"] == "2"
    assert run("--entrypoint=find", image, "/opt/runsdk", "-writable") == ""


@pytest.mark.parametrize("flags", [(), STRICT], ids=["default", "strict"])
def test_a_task_is_sandboxed(image: str, flags: tuple[str, ...]) -> None:
    layers = json.loads(run(*flags, image, "doctor", "--json"))["layers"]
    active = {layer["name"] for layer in layers if layer["active"]}
    assert active >= {"seccomp", "resource limits", "no privileges", "no core dumps"}


def test_the_limits_hold(image: str) -> None:
    greedy = "const k = []; for (let i = 0; i < 40; i++) k.push(new Uint8Array(1 << 23).fill(1))"
    assert script(image, greedy, status=1)["error"]["code"] == "MEMORY_LIMIT"
    endless = script(image, "for (;;) {}", "--limit=cpu_ms=100", status=1)
    assert endless["error"]["code"] == "CPU_LIMIT"


def test_a_run_paused_in_one_container_ends_in_another(image: str, volume: str) -> None:
    run(volume, "--entrypoint=mkdir", image, "/data/notes")
    source = "await files.write('a.txt', 'hello'); return files.read('a.txt')"
    command = (*STRICT, volume, image)
    paused = run(*command, "run", "-", "--json", "--write=/data/notes", given=source, status=3)
    (request,) = json.loads(paused)["requests"]
    run(*command, "approve", request["id"])
    assert run(volume, "--entrypoint=cat", image, "/data/notes/a.txt") == "hello"


def test_the_server_answers_and_stops_as_process_1(image: str) -> None:
    server = podman(*START, "--detach", *STRICT, image)
    try:
        pid = podman("inspect", "--format={{.State.Pid}}", server)
        # A server that listened only on 127.0.0.1 would not answer, and no published port would.
        client = (
            "import http.client as h; c = h.HTTPConnection('127.0.0.2', 8787);"
            "c.request('GET', '/v1/health'); assert c.getresponse().status == 200"
        )
        ask = ("nsenter", "--net", f"--target={pid}", sys.executable, "-c", client)
        for _ in range(300):
            if (answer := subprocess.run(ask, capture_output=True, text=True)).returncode == 0:
                break
            time.sleep(0.2)
        assert answer.returncode == 0, answer.stderr + podman("logs", server)
        podman("stop", "--time=60", server)
        assert podman("inspect", "--format={{.State.ExitCode}}", server) == "0"
    finally:
        podman("rm", "--force", "--volumes", server)


@pytest.fixture
def files_of() -> Iterator[Any]:
    """Gives the folder in which the files of a stage can be read."""
    yield lambda stage: Path(podman("image", "mount", build(stage)))
    podman("image", "unmount", "--all")


def test_the_packages_have_a_stage_of_their_own(files_of: Any) -> None:
    kinds = sorted(file.suffix for file in files_of("packages").iterdir())
    assert kinds == [".gz", ".tgz", ".whl", ".whl", ".whl"]


def test_the_dev_container_builds_and_runs_the_demo(files_of: Any) -> None:
    settings = json.loads((ROOT / ".devcontainer/devcontainer.json").read_text())
    # The checkout is the one of the stage `build`, which spares a second build from nothing.
    home = f"--volume={files_of('build')}/home/developer:/home/developer:O"
    said = run(
        *settings["runArgs"],
        f"--user={settings['containerUser']}",
        home,
        "--workdir=/home/developer/runsdk",
        build(settings["build"]["target"]),
        "sh",
        "-ec",
        f"id -u; {settings['postCreateCommand']}; make demo;"
        "scripts/get-chromium.sh; scripts/get-pgbouncer.sh",
    )
    assert said.startswith("1000\n")
    assert "Each refund happened once" in said
