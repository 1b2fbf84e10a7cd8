name: checks
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          # The newest patch. go.mod names the oldest that is allowed, and the runner's own copy may lag behind.
          go-version: 1.26.x
          check-latest: true
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
