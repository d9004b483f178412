"""A throwaway Weft server on loopback, for the benchmarks beside this file."""
import contextlib
import http.client
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

REPO = "bench/kernels"


class Server(NamedTuple):
    weft: Path
    home: Path
    port: int
    token: str
    pid: int = 0

    def environment(self) -> dict[str, str]:
        own = {"WEFT_URL": f"http://127.0.0.1:{self.port}", "WEFT_TOKEN": self.token, "WEFT_REPO": REPO}
        return {**{name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}, **own}

    def cli(self, *args: str) -> str:
        return subprocess.run([self.weft, *args], env=self.environment(), stdout=subprocess.PIPE, text=True).stdout

    def add_repo(self, pipeline: str) -> None:
        clone = self.home / "clone"
        subprocess.run(["git", "init", "-qb", "main", clone], check=True)
        (clone / ".weft.yml").write_text(pipeline)
        self.commit("Add a pipeline")
        self.cli("repo", "add", REPO, "--git-url", str(clone))

    def commit(self, message: str) -> None:
        """Commits all that the repository's clone holds, even if that has not changed."""
        git = ["git", "-C", str(self.home / "clone"), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for step in (["add", "."], ["commit", "--allow-empty", "-qm", message]):
            subprocess.run([*git, *step], check=True)

    def sql(self, *args: str) -> str:
        folder = next((self.home / "server/postgres").rglob(".s.PGSQL.5432")).parent
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-p", "5432", "-h", str(folder), "-U", "weft", "postgres"]
        return subprocess.run([*command, *args], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def get(self, path: str) -> tuple[float, int]:
        """Milliseconds until the last byte, and the bytes."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            started = time.perf_counter()
            connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            size = len(response.read())
        if response.status != 200:
            raise ConnectionError(f"{path} answered {response.status}")
        return (time.perf_counter() - started) * 1000, size

    def post(self, path: str, body: bytes, headers: dict[str, str], method: str = "POST") -> bytes:
        """Sends JSON, and gives the reply."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            reply = response.read()
        if response.status >= 300:
            raise ConnectionError(f"{path} answered {response.status}: {reply.decode()}")
        return reply


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError):
            if condition():
                return
        time.sleep(0.2)
    sys.exit(f"waited two minutes for {what}")


@contextlib.contextmanager
def serving(weft: Path, **settings: str) -> Iterator[Server]:
    """`settings` are further variables of the server."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as folder:
        os.chmod(folder, 0o755)  # Postgres may run as another user
        server = Server(weft, Path(folder), port, secrets.token_hex(16))
        flags = ["--listen", f"127.0.0.1:{port}", "--data-dir", f"{folder}/server", "--log", "warn"]
        environment = {**server.environment(), "WEFT_ADMIN_TOKEN": server.token, **settings}
        process = subprocess.Popen([weft, "server", *flags], env=environment)
        try:
            wait_for("the server", lambda: server.get("/readyz"))
            yield server._replace(pid=process.pid)
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def working(server: Server, name: str, *flags: str) -> Iterator[int]:
    """A worker that is tagged with its name. Gives its process id."""
    token = server.cli("token", "create", "--role", "worker").strip()
    own = ["--name", name, "--tag", name, "--data-dir", str(server.home / name), "--log", "warn"]
    with subprocess.Popen([server.weft, "worker", *own, *flags], env={**server.environment(), "WEFT_TOKEN": token}) as worker:
        try:
            wait_for("the worker", lambda: f'"{name}"' in server.cli("runners", "--json"))
            yield worker.pid
        finally:
            worker.terminate()
