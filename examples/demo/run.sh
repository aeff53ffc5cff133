#!/usr/bin/env bash
# Trains a Transformer to put English number words into German, tests it, and draws a graph.
# Usage: examples/demo/run.sh BUILD_DIR
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${1:?usage: $0 BUILD_DIR}" && pwd)
weft=$build/bin/weft
unseen=200

heading() { printf '\n== %s\n' "$*"; }

# write_set NAME FIRST,LAST
write_set() {
  sed -n "$2p" numbers.tsv | cut -f1 > "$1.en"
  sed -n "$2p" numbers.tsv | cut -f2 > "$1.de"
}

rm -rf "$build/demo"
mkdir "$build/demo"
cd "$build/demo"

heading "Writing 40,000 numbers in English and German"
awk -v count=40000 -f "$here/numbers.awk" > numbers.tsv
write_set test "1,$unseen"
write_set valid "$((unseen + 1)),$((2 * unseen))"
write_set train "$((2 * unseen + 1)),\$"

heading "Training: weft train -c train.yml"
cp "$here/train.yml" .
"$weft" train -c train.yml

heading "Translating unseen numbers: weft translate -c model.npz.decoder.yml"
"$weft" translate -c model.npz.decoder.yml --quiet < test.en > test.out
paste test.en test.out test.de | awk -F '\t' -v total="$unseen" '
  NR <= 8 || $2 != $3 { printf "%-58s %s%s\n", $1, $2, ($2 == $3 ? "" : "  (wrong)") }
  $2 == $3 { right++ }
  END { printf "%d of %d are right\n", right, total; exit right < 0.99 * total }'

heading "Drawing a small graph"
"$build/bin/demo_graph" > graph.dot
dot -Tsvg graph.dot -o graph.svg
echo "$PWD/graph.svg"
