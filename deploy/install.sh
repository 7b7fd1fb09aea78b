#!/bin/sh
# Installs this checkout into a new virtual environment, with every package pinned by its hash.
#
#   deploy/install.sh FOLDER [OPTIONS FOR UV]
set -eu

target=${1:?give the folder to install into, such as /opt/fumehood}
shift
case $target in /*) ;; *) target=$PWD/$target ;; esac

# Python and uv both read files in the working directory, which may be an untrusted repository.
cd "$(dirname "$0")/.."
python3 -c 'import sys; sys.version_info >= (3, 11) or sys.exit("python3 must be 3.11 or later")'

tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
umask 022

python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile \
    --require-hashes --requirement requirements/build.txt
"$tools/bin/hatchling" build --target wheel --directory "$tools/dist"

python3 -m venv --without-pip "$target"
# A service cannot write its own bytecode, and would compile all that it imports at each start.
set -- --quiet --python "$target/bin/python" --link-mode copy --compile-bytecode "$@"
"$tools/bin/uv" pip install "$@" --require-hashes --requirement requirements/gateway.txt
"$tools/bin/uv" pip install "$@" --no-index "$tools"/dist/*.whl
