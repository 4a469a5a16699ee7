name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    # The rule tests unpack Debian 12's own promtool.
    container:
      image: python:3.11-bookworm
      # The tests run other projects' programs in network namespaces of their own.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined --shm-size 2g
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-matrix, test-browser, test-stack, soak ARGS=--short]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/whystop
            ~/.cache/huggingface
          key: ${{ matrix.target }}/${{ hashFiles('pyproject.toml', 'stack/build.sh', 'stack/otelcol.yaml') }}
          restore-keys: ${{ matrix.target }}/
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - if: contains(fromJSON('["test-browser", "test-stack"]'), matrix.target)
        run: apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core jq
      - run: apt-get update -qq && apt-get install -qq --yes --no-install-recommends iproute2
      - run: make ${{ matrix.target }}
