"""A small MCP server that remembers sentences. It has no model, so its hooks, device and key do nothing."""
import json
import sys
from pathlib import Path

command, argument = sys.argv[1:]


def call(tool, text):
    memories = Path(argument, "memories.txt")
    if tool == "search":
        return "\n".join(line for line in memories.read_text().splitlines() if text in line)
    with memories.open("a") as file:
        print(text, file=file)
    return "Stored."


def answer(method, params):
    if method == "initialize":
        info = {"name": "recall", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        return {"result": {"tools": [{"name": name, "inputSchema": schema} for name in ("search", "store")]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": call(params["name"], params["arguments"]["text"])}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if command == "serve":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
