"""Throwaway servers on loopback, which can be stopped and started again."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

PASSWORD = "pg-password-4711"


class Missing(Exception):
    """A program is not installed."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


class PostgresServer:
    def __init__(self, durable: bool = True) -> None:
        # Debian keeps the programs off the PATH, in a folder for each version.
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        if not found[-1]:
            raise Missing("Postgres is not installed: apt-get install postgresql")
        self.programs = Path(found[-1]).parent
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.durable = durable
        self.port = free_port()
        self.url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="depute-postgres-"))
        (self.folder / "password").write_text(PASSWORD)
        for path in (self.folder, self.folder / "password") if self.user else ():
            shutil.chown(path, self.user)
        login = ("--username=tester", "--auth=scram-sha-256", "--pwfile=password")
        self._run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    @property
    def pid(self) -> int:
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync={self.durable}"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self) -> None:
        """As in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program: str, *arguments: str) -> None:
        command = [self.programs / program, "--pgdata", self.folder / "data", *arguments]
        done = subprocess.run(
            command, user=self.user, cwd=self.folder, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)


class TemporalServer:
    """Temporal's dev server. With `on_disk`, it keeps its state over a restart."""

    def __init__(self, on_disk: bool = True) -> None:
        beside = Path(__file__).parents[1] / ".venv-temporal/bin"
        self.program = shutil.which("temporal") or shutil.which("temporal", path=beside)
        if not self.program:
            raise Missing(
                "Temporal's command is not installed: "
                "micromamba create -y -p ./.venv-temporal -c conda-forge temporalio-cli"
            )
        self.on_disk = on_disk
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="depute-temporal-"))
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Returns at once. Depute waits for it."""
        command = [self.program, "server", "start-dev", "--headless", "--log-level=never"]
        command += ["--ip=127.0.0.1", f"--port={self.port}"]
        if self.on_disk:
            command += [f"--db-filename={self.folder}/temporal.db"]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)

    def stop(self) -> None:
        """As in a crash."""
        self.process.kill()
        self.process.wait()
