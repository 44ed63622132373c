#!/bin/sh
# The memories are in $MCPRIG_SERVER_DATA, and stay.
rm -rf "${MCPRIG_PACK_DIR:?}/venv"
