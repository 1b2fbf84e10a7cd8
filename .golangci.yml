version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        # Files that were written are closed by name, with the error checked.
        - (*os.File).Close
    lll:
      line-length: 120
      tab-width: 4
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
    staticcheck:
      dot-import-whitelist: [github.com/hpafix/hpafix/internal/testkit]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
