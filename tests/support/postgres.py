"""A PostgreSQL server of its own, on loopback, for as long as standard input is open.

It answers each line with one. To "database" that is the URL of a new one; "crash" ends the server
without a shutdown, and "start" starts it again.
"""

import os
import pwd
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(sys.prefix) / "bin"


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.password = secrets.token_hex(12)
        self.databases = 0
        self.process = None
        self.options = {"cwd": folder, "env": {"PGPASSWORD": self.password}}
        (folder / "password").write_text(self.password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"-h 127.0.0.1 -p {self.port} -U test"
        self.run("initdb -D data -U test -A scram-sha-256 --pwfile password -E UTF8 --no-sync")
        self.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
            " -subj /CN=127.0.0.1 -keyout data/server.key -out data/server.crt"
        )

    def run(self, line, check=True):
        program, *arguments = line.split()
        try:
            ended = subprocess.run(
                [BIN / program, *arguments], capture_output=True, text=True, **self.options
            )
        except PermissionError:
            sys.exit(f"The user nobody cannot run {BIN / program}; check the folders above it.")
        if check and ended.returncode != 0:
            sys.exit(f"{program} failed: {ended.stdout}{ended.stderr}")
        return ended.returncode == 0

    def start(self):
        settings = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-l", "-B", "128MB"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [BIN / "postgres", "-D", "data", *settings],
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
