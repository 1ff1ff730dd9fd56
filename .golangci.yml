version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, nilnesserr, unconvert, unparam, usestdlibvars]
  settings:
    staticcheck:
      # Errors start with proper names, such as Helm and Chart.yaml.
      checks: [all, -ST1005, -ST1000, -QF1008]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
