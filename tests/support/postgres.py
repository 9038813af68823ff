"""A PostgreSQL server of its own, on loopback, for as long as standard input is open.

It answers each line with one. To "database" that is the URL of a new one; "crash" ends the server
without a shutdown, and "start" starts it again.
"""

import json
import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENV = Path(sys.prefix).resolve()
PROGRAMS = ("initdb", "postgres", "pg_isready", "createdb", "openssl")


def reachable_by_all(folder):
    """The environment, or a copy of what the server needs if that lies under /root, say."""
    if all(above.stat().st_mode & 0o001 for above in (ENV, *ENV.parents)):
        return ENV
    files = {ENV / "bin" / program for program in PROGRAMS}
    needed = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    files |= {ENV / "lib" / name for name in re.findall(r"(\S+) =>", needed)}
    for package in ("postgresql", "libpq"):
        (record,) = ENV.glob(f"conda-meta/{package}-[0-9]*.json")
        files |= {ENV / name for name in json.loads(record.read_text())["files"]}
    for file in filter(Path.is_file, files):
        copy = folder / file.relative_to(ENV)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return folder


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.password = secrets.token_hex(12)
        self.databases = 0
        self.process = None
        self.options = {"cwd": folder, "env": {"PGPASSWORD": self.password}}
        self.bin = ENV / "bin"
        (folder / "password").write_text(self.password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            self.bin = reachable_by_all(folder / "env") / "bin"
            nobody = pwd.getpwnam("nobody")
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"-h 127.0.0.1 -p {self.port} -U test"
        self.run("initdb -D data -U test -A scram-sha-256 --pwfile password -E UTF8 --no-sync")
        self.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -config /dev/null"
            " -subj /CN=127.0.0.1 -keyout data/server.key -out data/server.crt"
        )

    def run(self, line, check=True):
        program, *arguments = line.split()
        command = [self.bin / program, *arguments]
        ended = subprocess.run(command, capture_output=True, text=True, **self.options)
        if check and ended.returncode != 0:
            sys.exit(f"{program} failed: {ended.stdout}{ended.stderr}")
        return ended.returncode == 0

    def start(self):
        settings = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-l", "-B", "128MB"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self.bin / "postgres", "-D", "data", *settings],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self.options,
            )
        for _ in range(3000):
            if self.run(f"pg_isready {self.address} -d postgres", check=False):
                return "started"
            if self.process.poll() is not None:
                break
            time.sleep(0.02)
        sys.exit("PostgreSQL did not start: " + (self.folder / "log").read_text())

    def crash(self):
        if self.process is not None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        return "crashed"

    def database(self):
        self.databases += 1
        self.run(f"createdb {self.address} db{self.databases}")
        return f"postgresql://test:{self.password}@127.0.0.1:{self.port}/db{self.databases}"


def main():
    with tempfile.TemporaryDirectory(prefix="runsdk-postgres-", dir="/tmp") as folder:
        server = Server(Path(folder))
        commands = {"database": server.database, "crash": server.crash, "start": server.start}
        try:
            server.start()
            for line in sys.stdin:
                print(commands[line.strip()](), flush=True)
        finally:
            server.crash()


if __name__ == "__main__":
    main()
