"""A PostgreSQL server of its own, on loopback, for as long as standard input is open.

It answers each line with one. To "database" that is the URL of a new one; "crash" ends the server
without a shutdown, and "start" starts it again.
"""

import os
import pwd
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


def as_nobody(nobody):
    """What to put before a command. Under /root, say, it needs a right to reach its files."""
    setpriv = shutil.which("setpriv") or sys.exit(
        "Under root, the tests need util-linux's setpriv."
    )
    command = [setpriv, f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    if all(above.stat().st_mode & 0o001 for above in (ENV, *ENV.parents)):
        return command
    # A container has only the wider of the two.
    rights = subprocess.run([setpriv, "--dump"], capture_output=True, text=True).stdout
    right = "dac_read_search" if "dac_read_search" in rights else "dac_override"
    keep = ["--securebits=+no_setuid_fixup", f"--inh-caps=+{right}", f"--ambient-caps=+{right}"]
    return command + keep


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.password = secrets.token_hex(12)
        self.databases = 0
        self.process = None
        self.options = {"cwd": folder, "env": {"PGPASSWORD": self.password}}
        self.prefix = []
        (folder / "password").write_text(self.password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.prefix = as_nobody(nobody)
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
        command = [*self.prefix, ENV / "bin" / program, *arguments]
        ended = subprocess.run(command, capture_output=True, text=True, **self.options)
        if check and ended.returncode != 0:
            sys.exit(f"{program} failed: {ended.stdout}{ended.stderr}")
        return ended.returncode == 0

    def start(self):
        settings = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-l", "-B", "128MB"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*self.prefix, ENV / "bin/postgres", "-D", "data", *settings],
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
