"""The main job through the official Python client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

from installation import BINARY, MARKETPLACE, ROOT, Installation

Mode = Literal["auto", "legacy"]
REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
CORPUS = ROOT.parent / "shared" / "corpus"

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("mode", REVISIONS)]


@asynccontextmanager
async def connect(url: str, token: str, mode: Mode) -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == REVISIONS[mode]
        yield client


async def search(client: Client, query: str) -> list[dict[str, Any]]:
    result = await client.call_tool("search_capabilities", {"query": query})
    return list(result.structured_content["matches"])


async def execute(client: Client, name: str) -> dict[str, Any]:
    return dict((await client.call_tool("execute_capability", {"name": name})).structured_content)


async def check_main_job(capability: Installation, mode: Mode, query: str, source: Path) -> None:
    """Ada's top match is the exact text of a file, until the grant is revoked."""
    with capability.serve() as url:
        async with (
            connect(url, capability.token("ada"), mode) as ada,
            connect(url, capability.token("bob"), mode) as bob,
        ):
            tools = [tool.name for tool in (await ada.list_tools()).tools]
            assert tools == ["search_capabilities", "execute_capability"]

            top = (await search(ada, query))[0]
            texts = [file.read_bytes() for file in source.glob(f"**/{top['title']}/SKILL.md")]
            assert (await execute(ada, top["name"]))["content"].encode() in texts
            assert await search(bob, query) == []
            assert (await execute(bob, top["name"]))["error"] == "unknown_capability"

            capability.run("revoke", "team:writers", f"marketplace:{top['marketplace']}")
            assert await search(ada, query) == []


async def test_a_member_has_a_skill_until_it_is_revoked(sample: Installation, mode: Mode) -> None:
    await check_main_job(sample, mode, "translate some text", MARKETPLACE)


@pytest.mark.skipif(not CORPUS.exists(), reason="real plugins were not tried: no ../shared/corpus")
async def test_the_same_holds_for_real_plugins(tmp_path: Path, mode: Mode) -> None:
    capability = Installation(tmp_path)
    capability.run("import", CORPUS / "github__awesome-copilot", "--marketplace", "copilot")
    capability.run("import", CORPUS / "upstash__skills", "--marketplace", "upstash")
    capability.grant_to_ada("upstash")
    await check_main_job(capability, mode, "rate limit an API", CORPUS / "upstash__skills")


async def test_a_command_is_a_prompt_over_stdio(sample: Installation, mode: Mode) -> None:
    args = ["serve", "--stdio", "--as", "ada"]
    server = StdioServerParameters(command=BINARY, args=args, env=sample.env)
    async with Client(server, mode=mode) as ada:
        assert ada.protocol_version == REVISIONS[mode]
        name = "engineering:release-notes"
        assert name in [prompt.name for prompt in (await ada.list_prompts()).prompts]
        content = (await ada.get_prompt(name, {"arguments": "v1.2 $&"})).messages[0].content
        assert isinstance(content, TextContent)
        assert "v1.2 $&" in content.text
