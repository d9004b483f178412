"""As much of GitHub as a server needs to gate one repository's pull requests, on loopback. Git reads a folder."""
import contextlib
import hmac
import json
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from service import REPO, Server

SECRET = "a-secret-for-the-benchmark"
USER = {"id": 1, "login": "bench"}
Json = dict[str, Any]


class Status(NamedTuple):
    commit: str
    state: str
    written: float  # by time.monotonic


class Forge:
    def __init__(self, folder: Path, pipeline: str) -> None:
        self.folder = folder
        self.pulls: dict[int, Json] = {}
        self.gates: list[Status] = []
        self.repository = {
            "id": 1, "full_name": REPO, "clone_url": str(folder), "default_branch": "main", "private": True,
        }
        self.git("init", "-q", "--bare", "-b", "main")
        self.commit("refs/heads/main", ".weft.yml", pipeline, None)

    def git(self, *args: str, stdin: str = "") -> str:
        command = ["git", "-C", str(self.folder), *args]
        return subprocess.run(command, input=stdin, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def commit(self, ref: str, path: str, text: str, parent: str | None = "refs/heads/main") -> str:
        lines = [f"commit {ref}", "mark :1", "committer Bench <bench@example.com> now", "data 6", "Change"]
        lines += [f"from {parent}"] if parent else []
        lines += [f"M 100644 inline {path}", f"data {len(text.encode())}", text, "get-mark :1", ""]
        return self.git("fast-import", "--quiet", "--date-format=now", stdin="\n".join(lines))

    def prepare_pull(self, number: int) -> Json:
        """Commits a change, and gives a pull request of it that nobody knows of yet."""
        head = self.commit(f"refs/pull/{number}/head", f"{number}.c", "int a;\n")
        return {
            "number": number, "state": "open", "title": "Change", "draft": False, "labels": [], "user": USER,
            "head": {"ref": f"change-{number}", "sha": head, "repo": self.repository},
            "base": {"ref": "main", "sha": self.git("rev-parse", "main"), "repo": self.repository},
        }

    def announce(self, server: Server, action: str, pull: Json) -> None:
        """Has the API give `pull` from now on, and sends its webhook."""
        pull = {**pull, "updated_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        self.pulls[pull["number"]] = pull
        event = {"action": action, "number": pull["number"], "pull_request": pull, "repository": self.repository}
        body = json.dumps({**event, "sender": USER}).encode()
        server.post("/webhooks/github", body, {
            "X-GitHub-Event": "pull_request",
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest(),
        })

    def answer(self, method: str, path: str, body: Json) -> tuple[int, object]:
        match method, path.removeprefix(f"/repos/{REPO}").removeprefix("/repositories/1").split("/")[1:]:
            case "GET", []:
                return 200, self.repository
            case "GET", ["user"]:
                return 200, USER
            case "GET", ["contents", ".weft.yml"]:
                return 200, {"type": "file"}
            case "GET", ["pulls"]:
                return 200, list(self.pulls.values())
            case "GET", ["pulls", number] if int(number) in self.pulls:
                return 200, self.pulls[int(number)]
            case "GET", ["commits", commit, "pulls"]:
                return 200, [pull for pull in list(self.pulls.values()) if pull["head"]["sha"] == commit]
            case "GET", ["commits", _, "statuses"] | ["issues", _, "comments"]:
                return 200, []
            case "POST", ["statuses", commit]:
                if body["context"] == "weft":
                    self.gates.append(Status(commit, body["state"], time.monotonic()))
                return 201, {"id": len(self.gates), **body}
            case "POST", ["issues", _, "comments"]:
                return 201, {"id": 1, "user": USER, **body}
        return 404, {"message": "Not Found"}


@contextlib.contextmanager
def listening(forge: Forge) -> Iterator[dict[str, str]]:
    """Serves the API. Gives the variables that point a Weft server at it."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = forge.answer(self.command, self.path.partition("?")[0], json.loads(request or "{}"))
            reply = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_POST = do_PATCH = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{api.server_port}"
            yield {"WEFT_GITHUB_API_URL": url, "WEFT_GITHUB_TOKEN": "a-token", "WEFT_WEBHOOK_SECRET": SECRET}
        finally:
            api.shutdown()
