#!/bin/sh
# The tutorial's classifier learns, and stopping it half way changes no bit.
set -eu
bin=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

"$bin/example_draw_shapes"
"$bin/example_images" 4 | tee log
awk 'END { exit !($NF > 0.97) }' log
mv model.safetensors unbroken.safetensors
rm checkpoint.npz
"$bin/example_images" 1
"$bin/example_images" 4
cmp model.safetensors unbroken.safetensors
