version: "2"
linters:
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - intrange
    - misspell
    - noctx
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
