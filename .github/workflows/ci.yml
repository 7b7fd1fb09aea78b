name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The proxy's tests get Node, Go, cargo, a JVM and Maven from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: sudo install "$(command -v micromamba)" /usr/local/bin/
      # As root, because the tests mount a small disk and start an engine of their own.
      - run: sudo --preserve-env=CI .ci/run
