#!/bin/sh
# The installed tree works after a move: its program runs, and an outside project builds against it.
# Usage: install.sh BUILD_DIR
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/moved here"
echo 'a b a' | "$work/moved here/bin/weft" vocab | grep -x 'a: 2'
ldd "$work/moved here/bin/weft" | grep -F "$work/moved here"

cmake -S "$(dirname "$0")/../package" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved here" >/dev/null
cmake --build "$work/build"
"$work/build/outside" | grep 'loss = '
