version: "2"

run:
  build-tags: [conformance, soak, bench]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - godox
    - misspell
    - nilnesserr
    - nolintlint
    - predeclared
    - revive
    - sloglint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: time-equal
  exclusions:
    # Errors from Close, and from printing to a terminal.
    presets: [std-error-handling]
    rules:
      # The CDK's Go library marks its synthesis messages deprecated, and has nothing in their place.
      - path: infra/
        text: "SA1019: .* has moved to `@aws-cdk/cloud-assembly-api`"
      # These tests mistype keys on purpose.
      - path: (internal|shared)/config/.*_test\.go
        linters: [misspell]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
