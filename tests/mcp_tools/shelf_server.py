"""A small MCP server with some tools that work, and some that go wrong."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shelf")


@server.tool()
def find(word: str) -> dict[str, list[str]]:
    return {"results": [line for line in Path("books.txt").read_text().split() if word in line]}


@server.tool(structured_output=False)
def greet(name: str) -> str:
    return f"Grüß dich, {name}"


@server.tool()
def environment() -> dict[str, str]:
    print("token:", os.environ.get("SHELF_TOKEN"), file=sys.stderr)
    return dict(os.environ)


@server.tool()
def refuse() -> str:
    raise ToolError("the shelf is locked")


@server.tool()
def crash() -> str:
    os.kill(os.getpid(), signal.SIGKILL)


@server.tool()
def leave() -> str:
    print("out of shelves", file=sys.stderr, flush=True)
    os._exit(0)


@server.tool()
def spawn(path: str) -> str:
    """Leaves a detached process behind, which keeps writing."""
    script = f"while :; do echo x >> {path}; sleep 0.02; done"
    subprocess.Popen(["sh", "-c", script], start_new_session=True)
    while not Path(path).exists():
        time.sleep(0.01)
    return "started"


if __name__ == "__main__":
    server.run()
