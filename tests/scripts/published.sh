#!/bin/sh
# Usage: published.sh BUILD_DIR MODEL. Status 77 means that something could not be downloaded.
tests=$(dirname "$0")/..
venv=$1/test-venv
if ! "$tests/../scripts/venv" "$venv" --retries 1 huggingface_hub numpy; then
  echo "Skipped: huggingface_hub and numpy could not be installed"
  exit 77
fi
exec "$venv/bin/python" "$tests/pytorch/check_published.py" "$1/bin" "$2"
