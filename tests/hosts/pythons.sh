#!/usr/bin/env bash
# Run the default tests on each Python that is named, from conda-forge: pythons.sh 3.9 3.14 3.15
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for version in "$@"; do
    micromamba create --quiet --yes --prefix "$work/$version" --channel conda-forge "python=$version" pip
    "$work/$version/bin/pip" install --quiet -e '.[test]'
    PATH="$work/$version/bin:$PATH" pytest -n 2 -q
done
