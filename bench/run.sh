#!/usr/bin/env bash
# Measures weft against its peers. Installs them into $WEFT_BENCH_VENV, or BUILD_DIR/bench/venv.
# Usage: bench/run.sh BUILD_DIR [CORPUS_DIR] [--only WORKLOAD...] [--rounds N] [--threads N]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
venv=${WEFT_BENCH_VENV:-${1:?usage: $0 BUILD_DIR [CORPUS_DIR] [options]}/bench/venv}

"$here/../scripts/venv" "$venv" -r "$here/requirements.txt"
PYTHONPATH=$here exec "$venv/bin/python" -m weft_bench "$@"
