#!/usr/bin/env bash
# A plugin tool and a scripted model, so no key is needed. Run `eval "$(./dev env)"` first.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
export FUMEHOOD_DATA_DIR=$scratch/data XDG_CONFIG_HOME=$scratch/config
unset FUMEHOOD_URL FUMEHOOD_TOKEN
trap 'rm -rf "$scratch"' EXIT

fumehood config set model.provider scripted
fumehood config set model.name "$here/turns.json"
cp -R "$here/plugins/add" "$FUMEHOOD_DATA_DIR/plugins/"
fumehood policy allow --key local --tool add >&2

fumehood ask "What is 2 + 3?" --tool add "$@"
