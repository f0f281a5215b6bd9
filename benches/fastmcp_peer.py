"""FastMCP's BM25 search over a JSON list of names and descriptions, on a free loopback port."""

import json
import socket
import sys
from pathlib import Path

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.transforms.search import BM25SearchTransform


def run() -> str:
    return ""


server = FastMCP("peer", transforms=[BM25SearchTransform(max_results=5)])
for tool in json.loads(Path(sys.argv[1]).read_bytes()):
    server.tool(run, name=tool["name"], description=tool["description"])

app = server.http_app(json_response=True, stateless_http=True)
listener = socket.create_server(("127.0.0.1", 0))
# Without this, Nagle's algorithm adds 40 ms to each answer.
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}), flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
