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
# The CUDA module moves along, and loads: what it then misses is the GPU.
if [ -f "$1/lib/libweft_cuda.so" ]; then
  echo a > "$work/text"
  "$work/moved here/bin/weft" train -m "$work/model.npz" -t "$work/text" "$work/text" \
    -v "$work/vocab.yml" "$work/vocab.yml" --devices 99 2>&1 |
    grep 'cannot use GPU 99' | grep -v 'cannot be loaded'
fi

cmake -S "$(dirname "$0")/../package" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved here" >/dev/null
cmake --build "$work/build"
"$work/build/outside" | grep 'loss = '
