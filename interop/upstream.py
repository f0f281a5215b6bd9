"""An MCP server of the official Python SDK on a free loopback port. It prints its URL."""

import socket

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("rooms", log_level="ERROR")


@server.tool()
def book_room(room: str, seats: int, context: Context) -> dict[str, object]:
    """Reserve a meeting room."""
    return {"room": room, "seats": seats, "revision": context.protocol_version}


@server.tool()
def floor_plan() -> Image:
    """Draw the floor plan."""
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([listener])
