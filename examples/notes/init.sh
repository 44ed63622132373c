#!/bin/sh
set -eu
"$MCPRIG_SERVER_DATA/venv/bin/python" -m notes init --config "$MCPRIG_PROJECT/.notes/config.json"
