"""A small MCP server that searches a project's notes."""
import argparse
import json
import sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["init", "serve"])
parser.add_argument("--config", type=Path, required=True)
parser.add_argument("--env-file", help="accepted, though this small server has no use for it")
options = parser.parse_args()


def search(text):
    notes = options.config.parent / json.loads(options.config.read_text())["notes"]
    lines = notes.read_text().splitlines() if notes.exists() else []
    return "\n".join(line for line in lines if text in line)


def answer(method, params):
    if method == "initialize":
        info = {"name": "notes", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        return {"result": {"tools": [{"name": "search", "inputSchema": schema}]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": search(params["arguments"]["text"])}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if options.command == "serve":
    # mcprig tries the server before the post-install script has run, so it must start without its config.
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
elif not options.config.exists():
    options.config.parent.mkdir(exist_ok=True)
    options.config.write_text('{"notes": "notes.md"}\n')
