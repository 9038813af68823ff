"""Installs what `make dist` made, each in an empty folder, with no path to the build environment.

Node, Python and the C++ compiler are the machine's own, where it has one that is new enough.
"""

import itertools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOSTS = Path(__file__).parent / "hosts"
ENV = Path(sys.prefix)
TRIPLE = f"{platform.machine()}-conda-linux-gnu"
SYSTEM_PATH = os.pathsep.join(p for p in os.get_exec_path() if not p.startswith(str(ROOT)))
OUTSIDE = {
    k: v for k, v in os.environ.items() if not k.startswith(("CONDA_PREFIX", "PYTHON", "MAKE"))
}
OUTSIDE["PATH"] = SYSTEM_PATH if shutil.which("npm", path=SYSTEM_PATH) else os.environ["PATH"]

# Python has one None for undefined, null and holes, so those only pass through the journal, in a
# call that is replayed.
EVERY_KIND = """
const sent = [null, NaN, -0, -Infinity, 2n ** 70n, 2 ** 70, new Date(5), /a/gi, '\\ud83d',
  { $runsdk: 1 }, new Map([['k', new Set([1])]]), new Map([[{}, 1]]), new Uint8Array([255]),
  new Float32Array([1.5]), new ArrayBuffer(2), Object.assign(new RangeError('far'), { code: 1 })];
sent.push(sent, sent[9]);
const show = (v) => JSON.stringify(v.slice(0, -2).map((x) =>
  [Object.prototype.toString.call(x), Object.is(x, -0), String(x),
   x instanceof Map ? [...x].map(String) : { ...x }]));
await echo([undefined, , 1]);
const back = await Promise.all([echo(sent), gate(sent)]);
for (const one of back) {
  if (show(one) !== show(sent) || one.at(-2) !== one || one.at(-1) !== one[9]) return show(one);
}
return 'whole';
"""


def run(*command, **options):
    options.setdefault("env", OUTSIDE)
    result = subprocess.run(command, capture_output=True, text=True, timeout=1500, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def tool(name, least, fallback=None):
    path = shutil.which(name, path=SYSTEM_PATH)
    said = path and re.search(r"(\d+)\.(\d+)", run(path, "--version"))
    return (
        path
        if said and tuple(map(int, said.groups())) >= least
        else ENV / "bin" / (fallback or name)
    )


def made(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


def install_node(folder, package):
    (folder / "package.json").write_text("{}")
    run("npm", "install", package, cwd=folder)
    return [tool("node", (20, 0)), shutil.copy(HOSTS / "host.mjs", folder)]


def install_python(folder, python, *package):
    run(python, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", *package)
    return [folder / "venv/bin/python", shutil.copy(HOSTS / "host.py", folder)]


def install_wheel(folder, python):
    tag = run(python, "-c", "import sys; print('abi3' if sys.version_info >= (3, 12) else 'cp311')")
    return install_python(folder, python, made(f"*-{tag}-manylinux*.whl"))


def install_cpp(folder):
    run("tar", "-xf", made("*.tar.gz"), "--strip-components=1", "-C", folder)
    cmake, compiler = tool("cmake", (3, 18)), tool("g++", (12, 0), f"{TRIPLE}-c++")
    settings = [f"-DCMAKE_PREFIX_PATH={folder}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    run(cmake, "-S", HOSTS, "-B", folder / "build", *settings)
    run(cmake, "--build", folder / "build")
    return [folder / "build/host"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made_here = {name: tmp_path_factory.mktemp(name) for name in ("node", "python", "cpp")}
    yield made_here
    for folder in made_here.values():
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def hosts(folders):
    return {
        "node": install_node(folders["node"], made("*.tgz")),
        "python": install_wheel(folders["python"], tool("python3", (3, 11))),
        "cpp": install_cpp(folders["cpp"]),
    }


def pause_and_resume(starter, resumer, store=""):
    checkpoint, request = run(*starter, store, "start", EVERY_KIND).split()
    return run(*resumer, store, "resume", checkpoint, request)


@pytest.mark.parametrize("stored", [True, False], ids=["store", "continuation"])
@pytest.mark.parametrize(
    ("first", "second"), list(itertools.product(["node", "python", "cpp"], repeat=2))
)
def test_a_run_paused_in_one_language_resumes_in_another(hosts, tmp_path, first, second, stored):
    assert (
        pause_and_resume(hosts[first], hosts[second], tmp_path / "runs.db" if stored else "")
        == "whole"
    )


def test_errors_keep_their_type_in_a_cpp_application(hosts):
    assert run(*hosts["cpp"], "", "resume", "junk", "req_0") == "INVALID_CONTINUATION"


def test_pkg_config_builds_a_program_that_runs(hosts, folders, tmp_path):
    env = {"PATH": OUTSIDE["PATH"], "PKG_CONFIG_PATH": str(folders["cpp"] / "lib/pkgconfig")}
    pkgconf = ENV / "bin/pkgconf"
    version = json.loads((ROOT / "package.json").read_text())["version"]
    assert run(pkgconf, "--modversion", "runsdk", env=env) == version
    flags = run(pkgconf, "--cflags", "--libs", "runsdk", env=env).split()
    compiler = tool("g++", (12, 0), f"{TRIPLE}-c++")
    run(compiler, "-std=c++20", HOSTS / "host.cc", *flags, "-o", tmp_path / "app", env=env)
    assert pause_and_resume([tmp_path / "app"], hosts["cpp"]) == "whole"


def test_the_stable_abi_wheel_works_on_python_3_12(tmp_path):
    host = install_wheel(tmp_path, ENV / "envs/stable-abi/bin/python")
    assert pause_and_resume(host, host) == "whole"
    shutil.rmtree(tmp_path / "venv")


@pytest.mark.parametrize(
    ("name", "path"), [("node", "node_modules/.bin"), ("python", "venv/bin"), ("cpp", "bin")]
)
def test_each_has_the_command_and_the_notices_and_no_path_to_the_checkout(
    hosts, folders, tmp_path, name, path
):
    command = [
        folders[name] / path / "runsdk",
        "run",
        "-",
        "--json",
        "--store",
        tmp_path / "runs.db",
    ]
    assert json.loads(run(*command, input="return 6 * 7"))["value"] == 42

    (notices,) = folders[name].rglob("THIRD-PARTY-NOTICES.txt")
    assert all(f"\n{part} " in notices.read_text() for part in ("nodejs", "openssl", "sucrase"))
    files = [
        f
        for f in notices.parent.rglob("*")
        if f.is_file() and "build" not in f.relative_to(notices.parent).parts
    ]
    programs = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert len(programs) > 10
    assert str(ROOT) not in run(ENV / f"bin/{TRIPLE}-readelf", "--dynamic", *programs)


@pytest.mark.parametrize("name", ["node", "python"])
def test_the_host_program_serves_none_of_our_libraries_symbols(hosts, tmp_path, name):
    tracing = {**OUTSIDE, "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(tmp_path / "ld")}
    run(*hosts[name], tmp_path / "runs.db", "start", "return 'x'", env=tracing)
    trace = "".join(file.read_text() for file in tmp_path.glob("ld.*"))
    bindings = re.findall(
        r"binding file \S*/native/lib/\S+ \[0\] to (\S+) \[0\]: normal symbol `(\w+)'", trace
    )
    assert len(bindings) > 1000
    theirs = re.compile(r"uv_|sqlite3|EVP_|OPENSSL_|CRYPTO_|_Z")
    assert [
        symbol
        for source, symbol in bindings
        if "/native/lib/" not in source and theirs.match(symbol)
    ] == []


def test_the_declarations_are_exact(hosts, folders):
    usage = shutil.copy(ROOT / "bindings/node/test/usage.mts", folders["node"])
    for name in ("run", "zod", "@types"):
        (folders["node"] / "node_modules" / name).symlink_to(ROOT / "node_modules" / name)
    tsc = [ENV / "bin/node", ROOT / "node_modules/typescript/bin/tsc", "--noEmit", "--strict"]
    run(
        *tsc,
        "--module",
        "nodenext",
        "--target",
        "esnext",
        "--types",
        "node",
        usage,
        cwd=folders["node"],
    )


def test_npm_installs_only_esbuild_before_it_builds_from_the_repository(tmp_path):
    repository, application = tmp_path / "repository", tmp_path / "application"
    repository.mkdir()
    application.mkdir()
    manifest = json.loads((ROOT / "package.json").read_text())
    manifest["scripts"]["prepare"] = (
        "mkdir -p node_modules dist/node; ls node_modules >dist/node/had"
    )
    (repository / "package.json").write_text(json.dumps(manifest))
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--message=manifest"]):
        run(*git, *step)
    install_node(application, f"git+file://{repository}")
    assert (application / "node_modules/runsdk/dist/node/had").read_text() == "@esbuild\nesbuild\n"


def test_on_another_system_pip_gets_a_wheel_that_can_test_functions(tmp_path):
    build = "import platform, sys, backend; platform.system = lambda: 'Darwin'; "
    build += "print(backend.build_wheel(sys.argv[1]))"
    name = run(sys.executable, "-B", "-S", "-c", build, tmp_path, cwd=ROOT / "packaging")
    assert made(name).exists()
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile")
    mac = ("--platform=macosx_14_0_arm64", "--target", tmp_path / "site")
    run(*pip, *mac, "--find-links", tmp_path, "runsdk")
    use = """if True:
        import runsdk
        print(runsdk.call_function_sync(lambda: 7).value)
        try:
            runsdk.Runtime()
        except runsdk.RunsdkError as error:
            print(error.code)"""
    assert run(sys.executable, "-c", use, cwd=tmp_path / "site") == "7\nNATIVE_PART_MISSING"


@pytest.mark.from_git
def test_pip_installs_from_the_repository(tmp_path):
    host = install_python(tmp_path, tool("python3", (3, 11)), f"git+file://{ROOT}")
    assert pause_and_resume(host, host) == "whole"


@pytest.mark.from_git
def test_npm_installs_from_the_repository(tmp_path):
    host = install_node(tmp_path, f"git+file://{ROOT}")
    assert pause_and_resume(host, host) == "whole"
