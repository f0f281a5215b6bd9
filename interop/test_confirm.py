"""Confirming and declining a destructive call through the official Python client."""

import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.session import ClientRequestContext
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult

from installation import BINARY

Mode = Literal["auto", "legacy"]
Action = Literal["accept", "decline", "cancel"]
REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
SERVER = str(Path(BINARY).parent / "examples" / "confirm_server")
REFUND = "host:shop:refund"

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize("mode", REVISIONS),
    pytest.mark.parametrize("transport", ["http", "stdio"]),
]


class User:
    """Gives the answer that is set, and keeps the questions."""

    def __init__(self) -> None:
        self.action: Action = "decline"
        self.questions: list[str] = []

    async def __call__(
        self, context: ClientRequestContext, params: ElicitRequestParams
    ) -> ElicitResult:
        self.questions.append(params.message)
        return ElicitResult(action=self.action)


@asynccontextmanager
async def connect(transport: str, mode: Mode, user: User | None) -> AsyncIterator[Client]:
    if transport == "stdio":
        stdio = StdioServerParameters(command=SERVER, args=["stdio"])
        async with Client(stdio, mode=mode, elicitation_callback=user) as client:
            yield client
        return
    with subprocess.Popen([SERVER, "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url, token = server.stdout.readline().split()
            async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http:
                streams = streamable_http_client(url, http_client=http)
                async with Client(streams, mode=mode, elicitation_callback=user) as client:
                    yield client
        finally:
            server.terminate()


async def refund(client: Client, cents: int) -> dict[str, Any]:
    arguments = {"name": REFUND, "body": {"cents": cents}}
    return dict((await client.call_tool("execute_capability", arguments)).structured_content)


async def test_the_user_confirms_or_declines_each_call(transport: str, mode: Mode) -> None:
    """Every call asks once, whatever was confirmed before, and only accepted ones add up."""
    steps: list[tuple[Action, int, str, object]] = [
        ("accept", 5, "totalRefunded", 5),
        ("decline", 5, "error", "policy_blocked"),
        ("cancel", 700, "error", "policy_blocked"),
        ("accept", 10, "totalRefunded", 15),
    ]
    user = User()
    async with connect(transport, mode, user) as client:
        assert client.protocol_version == REVISIONS[mode]
        for action, cents, field, expected in steps:
            user.action = action
            user.questions.clear()
            assert (await refund(client, cents))[field] == expected
            assert user.questions == [f'Run {REFUND} with {{"body":{{"cents":{cents}}}}}?']


async def test_a_client_without_elicitation_gets_the_action(transport: str, mode: Mode) -> None:
    async with connect(transport, mode, None) as client:
        for _ in range(2):
            failure = await refund(client, 5)
            assert failure["error"] == "confirmation_required"
            assert failure["action"]["type"] == "confirm"
