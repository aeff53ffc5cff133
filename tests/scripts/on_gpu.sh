#!/bin/sh
# Runs a test program on a GPU, or on the stand-in that WEFT_GPU_MODULE names. Status 77 means that
# there is none. The patterns are GoogleTest's, joined by colons.
# Usage: on_gpu.sh PROGRAM GPU [PATTERNS [PATTERNS TO LEAVE OUT]]
set -eu
cpu_only=$(grep -v '^#' "$(dirname "$0")/../gpu/cpu_only.txt" | tr -s ' \n' ':')
WEFT_TEST_GPU=$2 exec "$1" --gtest_brief=1 --gtest_filter="${3:-*}-${4:-}$cpu_only"
