version: "2"

run:
  tests: true

linters:
  default: none
  enable:
    - depguard
    - errcheck
    - govet
    - ineffassign
    - staticcheck
    - unused
  settings:
    depguard:
      rules:
        tidb:
          files: ["$all", "!${config-path}/sql/**"]
          deny:
            - pkg: github.com/pingcap/tidb
              desc: only sql/ may see TiDB's parser; use the tree in sql/ast
        # Imports go one way: each layer may use only those listed before it. In a lax
        # rule the longest prefix decides, so the module is denied but for what is allowed.
        vector:
          list-mode: lax
          files: ["${config-path}/vector/**"]
          deny: &module
            - pkg: github.com/flowsql/flowsql
              desc: a layer imports only the layers before it
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/vector
        window:
          list-mode: lax
          files: ["${config-path}/window/**"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
        sql:
          list-mode: lax
          files: ["${config-path}/sql/**"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
            - github.com/flowsql/flowsql/sql
        storage:
          list-mode: lax
          files: ["${config-path}/storage/**"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
            - github.com/flowsql/flowsql/sql
            - github.com/flowsql/flowsql/storage
        connector:
          list-mode: lax
          files: ["${config-path}/connector/**", "!$test"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
            - github.com/flowsql/flowsql/sql
            - github.com/flowsql/flowsql/storage
            - github.com/flowsql/flowsql/connector
        catalog:
          list-mode: lax
          files: ["${config-path}/catalog/**"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
            - github.com/flowsql/flowsql/sql
            - github.com/flowsql/flowsql/storage
            - github.com/flowsql/flowsql/connector
            - github.com/flowsql/flowsql/catalog
        planner:
          list-mode: lax
          files: ["${config-path}/planner/**"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
            - github.com/flowsql/flowsql/sql
            - github.com/flowsql/flowsql/storage
            - github.com/flowsql/flowsql/connector
            - github.com/flowsql/flowsql/catalog
            - github.com/flowsql/flowsql/planner
        exec:
          list-mode: lax
          files: ["${config-path}/exec/**"]
          deny: *module
          allow:
            - github.com/flowsql/flowsql/internal/sqlerr
            - github.com/flowsql/flowsql/internal/treap
            - github.com/flowsql/flowsql/vector
            - github.com/flowsql/flowsql/window
            - github.com/flowsql/flowsql/sql
            - github.com/flowsql/flowsql/storage
            - github.com/flowsql/flowsql/connector
            - github.com/flowsql/flowsql/catalog
            - github.com/flowsql/flowsql/planner
            - github.com/flowsql/flowsql/exec
        servers:
          list-mode: lax
          files: ["${config-path}/pgwire/**", "${config-path}/web/**", "!$test"]
          deny:
            - pkg: github.com/flowsql/flowsql/exec
              desc: a server reaches operators only through the engine
            - pkg: github.com/flowsql/flowsql/planner
              desc: a server reaches plans only through the engine
            - pkg: github.com/flowsql/flowsql/storage
              desc: a server reaches rows only through the engine
            - pkg: github.com/flowsql/flowsql/runner
              desc: runners come after the servers
        runner:
          files: ["${config-path}/runner/**", "!$test"]
          deny:
            - pkg: github.com/flowsql/flowsql/pgwire
              desc: a worker serves no client
            - pkg: github.com/flowsql/flowsql/web
              desc: a worker serves no client
        engine:
          files: ["${config-path}/*.go", "${config-path}/internal/command/**", "!$test"]
          deny:
            - pkg: github.com/flowsql/flowsql/pgwire
              desc: it is built on the engine
            - pkg: github.com/flowsql/flowsql/web
              desc: it is built on the engine
            - pkg: github.com/flowsql/flowsql/runner
              desc: it is built on the engine
            - pkg: github.com/flowsql/flowsql/cmd
              desc: it is built on the engine

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
