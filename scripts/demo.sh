#!/bin/sh
# `make demo`: score the ladder, draw a graph, and run a short search. Files go in demo/.
set -eu

run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

mkdir -p demo
# `init` is the cheapest command that has to load the data.
if sightword init --data fashion-mnist --force -o demo/starter.sight; then
    # Layer 1 comes first, since the others are compared with it.
    run sightword score layer1 pixels junctions continuations bends full geomean reach2 \
        layer2-alone layer2-alone-geomean --data fashion-mnist --train 20000 --no-per-class
    data="--data fashion-mnist --train 5000"
    base=specs/depth/layer1.sight
else
    echo "Fashion-MNIST cannot be had here, so the demo runs on scikit-learn's digits."
    data="--data digits"
    base=specs/examples/digits.sight
    run sightword score "$base" specs/examples/digits-shapes.sight --data digits --seeds 3
fi

if command -v dot >/dev/null; then
    run sightword graph specs/depth/full.sight -o demo/full.svg
else
    echo "Graphviz is not installed, so the graph is written as .dot."
    run sightword graph specs/depth/full.sight -o demo/full.dot
fi

rm -rf demo/search
# shellcheck disable=SC2086
run sightword search "$base" $data --out demo/search --budget 4 --passes 0 --sentences-only
