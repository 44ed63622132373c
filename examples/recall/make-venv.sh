#!/bin/sh
# Runs at every install and update. A published package would be: pip install "recall[$MCPRIG_INPUT_DEVICE]"
set -eu
echo "Installing recall for the $MCPRIG_INPUT_DEVICE."
python3 -m venv --without-pip "$MCPRIG_PACK_DIR/venv"
cp "$MCPRIG_PACK_DIR/recall.py" "$MCPRIG_PACK_DIR"/venv/lib/python*/site-packages/
: >>"$MCPRIG_SERVER_DATA/memories.txt"
