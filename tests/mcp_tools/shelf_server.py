"""A small MCP server that is written with the SDK."""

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
def refuse() -> str:
    raise ToolError("the shelf is locked")


if __name__ == "__main__":
    server.run()
