#!/bin/sh
# `make demo`: build a page, explain it, and score the article's ladder. Files go in demo/.
# shellcheck disable=SC2086
set -eu

run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

mkdir -p demo
# `init` is the cheapest command that has to load the data.
if sightword init --data fashion-mnist --force -o demo/starter.sight; then
    data="--data fashion-mnist --train 5000" class=Sandal
    # Layer 1 comes first, since the others are compared with it.
    ladder="layer1 pixels junctions continuations bends full geomean reach2 layer2-alone"
    ladder="$ladder layer2-alone-geomean --data fashion-mnist --train 20000 --no-per-class"
else
    echo "Fashion-MNIST cannot be had here, so the demo runs on scikit-learn's digits."
    data="--data digits" class=7
    ladder="examples/digits examples/digits-shapes --data digits --seeds 3"
fi

rm -rf demo/build
run sightword build $data --sentences 8 --page-only --out demo/build
run sightword explain demo/build/page.sight --class $class $data --top 3 -o demo/class.png

if command -v dot >/dev/null; then
    run sightword graph demo/build/page.sight -o demo/page.svg
else
    echo "Graphviz is not installed, so the graph is written as .dot."
    run sightword graph demo/build/page.sight -o demo/page.dot
fi

run sightword score $ladder
