"""A runner that a benchmark plays itself."""
import json
import sys
import uuid
from typing import Any

from service import Server

MACHINE = {
    "engine": "host", "os": "linux", "cpu": "x64", "tags": [], "slots": 1, "gpus": [], "toolkits": [], "declared": False,
    "containers": False, "image_options": [], "sandbox": False, "version": "bench", "protocol": 1,
}


class Runner:
    """Speaks a worker's protocol, and runs nothing."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.token = server.cli("token", "create", "--role", "worker").strip()
        beat = {"name": "bench", "instance": "bench", "machine": MACHINE, "phase": "working"}
        self.id = self.post("heartbeat", self.token, beat)["runner"]

    def post(self, path: str, token: str, body: object) -> Any:
        headers = {"Authorization": f"Bearer {token}"}
        return json.loads(self.server.post(f"/api/v1/worker/{path}", json.dumps(body).encode(), headers) or "null")

    def claim(self) -> dict[str, Any]:
        claim = {"runner": self.id, "key": str(uuid.uuid4()), "machine": MACHINE, "free_gpus": []}
        job = self.post("claim", self.token, claim) or sys.exit("the server had no cell to give")
        return dict(job["attempt"])

    def report_pass(self, attempt: dict[str, Any]) -> None:
        self.post(f"attempts/{attempt['id']}/finish", attempt["token"], {"verdict": "passed"})
