"""The capability binary with a database of its own."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BINARY = os.environ.get("CAPABILITY_BIN", "capability")
ROOT = Path(__file__).resolve().parent.parent
MARKETPLACE = ROOT / "examples" / "marketplace"


class Installation:
    def __init__(self, folder: Path) -> None:
        self.env = {"CAPABILITY_DB": str(folder / "capability.db")}

    def run(self, *args: str | Path) -> str:
        """Runs a command, and returns the JSON that it prints."""
        return subprocess.check_output([BINARY, *args, "--json"], env=self.env, text=True)

    def token(self, member: str) -> str:
        return str(json.loads(self.run("token", "create", member))["token"])

    def grant_to_ada(self, marketplace: str) -> None:
        """Grants a marketplace to ada's team. Bob is a member who is granted nothing."""
        self.run("member", "add", "ada")
        self.run("member", "add", "bob")
        self.run("team", "add", "writers", "ada")
        self.run("grant", "team:writers", f"marketplace:{marketplace}")

    @contextmanager
    def serve(self, *args: str) -> Iterator[str]:
        """Runs `serve` on a free loopback port, and yields its endpoint."""
        command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--json", *args]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield json.loads(server.stdout.readline())["url"]
            finally:
                server.terminate()
