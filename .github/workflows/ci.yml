name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"] # the oldest and the newest that are supported
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # .ci/check-install clones this checkout
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      # Without these two, the tests and notebooks that need them would be skipped and not fail.
      - name: Fetch the public sets
        run: make data
      - name: Fetch the embedding model
        run: .venv/bin/python -c "from routing_lib.embeddings import model_is_available; assert model_is_available()"
      - name: Check the install, the lowest versions, the tests and the notebooks
        run: bash .ci/run
