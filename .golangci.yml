version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - gosec
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        product:
          files: ["!**/test/**"]
          deny:
            - pkg: github.com/pulumi
              desc: Pulumi's modules bring dozens more, and global side effects
        adapters:
          files: ["**/server/**", "!**/server/servertest/**", "!$test"]
          deny:
            - pkg: database/sql
              desc: adapters hold no SQL
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: inject the clock, or wait for the event itself
    gosec:
      excludes:
        - G304 # the operator names the files that we open
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Closing something that was only read, or is being given up, has no error worth handling.
      - linters: [errcheck]
        source: ^\s*defer .*\.(Close|RemoveAll)\(
      # The generator's paths come from the line that runs it.
      - linters: [gosec]
        text: ^G703
        path: internal/client/generate/
      # A sample of JSON reads best as its client writes it.
      - linters: [lll]
        path: (_test\.go|(^|/)test/|test/[^/]+\.go)
      # Tests run programs, make up passwords, and want seeded randomness.
      - linters: [gosec]
        text: ^G(101|204|404|702|704)
        path: (_test\.go|(^|/)test/|test/[^/]+\.go)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/statekeep/statekeep]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
