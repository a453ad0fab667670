version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
        - name: unreachable-code
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
