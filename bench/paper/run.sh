#!/bin/sh
# run.sh BUILD: builds and repeats the experiments of "Isolating Functions at the Hardware Limit
# with Virtines" (EuroSys 2022).
set -eu

cd "$1"
set -- bench/paper/calls bench/paper/large-image bench/paper/http bench/paper/javascript
ninja --quiet "$@" >&2
printf '%-36s %9s %8s\n' Experiment 'us each' ratio
for program; do
    "$program"
done
