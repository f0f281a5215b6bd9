"""Skills over MCP through FastMCP's client, which verifies digests, sizes and front matter."""

from pathlib import Path

import pytest
from fastmcp import Client
from fastmcp.client.transports import StreamableHttpTransport
from fastmcp.skills import SkillsClientExtension
from mcp.shared.exceptions import MCPError

from installation import Installation

pytestmark = pytest.mark.anyio

FILES = {
    "SKILL.md": b"---\r\nname: sign-off\r\ndescription: Sign a letter\r\nlicense: MIT\r\n"
    b"metadata:\r\n  version: '2'\r\n---\r\nSign as $ARGUMENTS.\r\n",
    "references/règles 100%.md": "Sincèrement".encode(),
    "assets/seal.png": b"\x89PNG\xff\x00",
}


def connect(url: str, token: str) -> Client[StreamableHttpTransport]:
    transport = StreamableHttpTransport(url, auth=token)
    return Client(transport, extensions=[SkillsClientExtension()])


async def test_a_granted_skill_verifies_and_a_hidden_one_is_unknown(tmp_path: Path) -> None:
    for path, content in FILES.items():
        file = tmp_path / "letters/skills/sign-off" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    capability = Installation(tmp_path)
    capability.run("import", tmp_path / "letters")
    capability.grant_to_ada("letters")

    with capability.serve() as url:
        async with connect(url, capability.token("ada")) as ada:
            [entry] = await ada.list_skills()
            assert dict((await ada.read_skill(entry.uri)).files) == FILES

        async with connect(url, capability.token("bob")) as bob:
            assert await bob.list_skills() == []
            for read in (bob.get_skill, bob.read_resource, bob.read_skill):
                with pytest.raises(MCPError):
                    await read(entry.uri)
