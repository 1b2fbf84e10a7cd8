name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  checks:
    uses: ./.github/workflows/checks.yaml
  release:
    needs: checks
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          # The newest patch. go.mod names the oldest that is allowed, and the runner's own copy may lag behind.
          go-version: 1.26.x
          check-latest: true
      - run: .ci/release "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
