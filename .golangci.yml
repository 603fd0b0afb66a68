version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        ports-use-the-standard-library-only:
          list-mode: strict
          files: ["**/ports/*.go"]
          allow: [$gostd]
        core-and-ports-do-no-io:
          list-mode: lax
          files: ["**/core/**", "**/ports/*.go", "!$test"]
          allow: [net/netip, net/url, github.com/hostkeep/hostkeep/internal/core, github.com/hostkeep/hostkeep/internal/lib]
          deny:
            - {pkg: os, desc: reach files and processes through a port}
            - {pkg: net, desc: reach the network through a port}
            - {pkg: syscall, desc: system calls belong in an adapter}
            - {pkg: io/ioutil, desc: reach files through a port}
            - {pkg: path/filepath, desc: the machine's paths belong in an adapter}
            - {pkg: crypto/tls, desc: reach the network through a port}
            - {pkg: log, desc: use the Report function}
            - {pkg: golang.org/x/sys, desc: system calls belong in an adapter}
            - {pkg: github.com/hostkeep/hostkeep/adapters, desc: imports run from adapters to core}
            - {pkg: github.com/hostkeep/hostkeep$, desc: imports run from the root to core}
            - {pkg: github.com/hostkeep/hostkeep/internal, desc: imports run from the application to core}
            - {pkg: github.com/modelcontextprotocol, desc: the protocol belongs in adapters/mcp}
            - {pkg: github.com/labstack, desc: HTTP belongs in an adapter}
            - {pkg: go.uber.org/zap, desc: use the Report function}
            - {pkg: github.com/knadh, desc: configuration belongs in internal/config}
        # A rule of its own, because depguard misses imports when one entry of a list is a prefix of another.
        core-uses-no-helper-that-does-io:
          list-mode: lax
          files: ["**/core/**", "!$test"]
          deny:
            - {pkg: github.com/hostkeep/hostkeep/internal/lib/disk, desc: it does I/O}
            - {pkg: github.com/hostkeep/hostkeep/internal/lib/realpath, desc: it does I/O}
            - {pkg: github.com/hostkeep/hostkeep/internal/lib/wholefile, desc: it does I/O}
        walls-import-no-tools:
          list-mode: lax
          files: ["**/core/**", "!**/core/tools/**", "!$test"]
          deny:
            - {pkg: github.com/hostkeep/hostkeep/core/tools, desc: imports run from the tools to the walls}
            - {pkg: github.com/hostkeep/hostkeep/core/files, desc: imports run from the tools to the walls}
        helpers-know-nothing-of-hostkeep:
          list-mode: lax
          files: ["**/internal/lib/**", "!$test"]
          deny:
            - {pkg: github.com/hostkeep/hostkeep, desc: what needs the core or the ports belongs in internal/core}
        adapters-do-not-wire:
          list-mode: lax
          files: ["**/adapters/**", "!$test"]
          deny:
            - {pkg: github.com/hostkeep/hostkeep$, desc: imports run from the root to adapters}
        only-the-command-line-updates:
          list-mode: lax
          files: [$all, "!$test", "!**/cmd/hostkeep/update.go"]
          deny:
            - {pkg: github.com/hostkeep/hostkeep/internal/update, desc: no tool or route installs an update}
        the-product-links-no-test-code:
          list-mode: lax
          files: [$all, "!$test", "!**/internal/test/**"]
          deny:
            - {pkg: github.com/hostkeep/hostkeep/internal/test, desc: what doctor --walls shares with the tests belongs in internal/conformance}
        one-road-for-child-processes:
          list-mode: lax
          files: [$all, "!$test", "!**/adapters/process/**", "!**/internal/**", "!**/ports/porttest/**"]
          deny:
            - {pkg: os/exec, desc: start programs through ports.Processes}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
