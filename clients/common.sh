# shellcheck shell=bash
# Shared by the shell checks, which define `load FILE` to run a file of statements.

# check NAME EXPECTED COMMAND...: what the command prints must match EXPECTED, where … is any text.
check() {
    local name=$1 want=$2 got pattern
    shift 2
    pattern=$(sed 's/[][\\*?()]/\\&/g; s/…/*/g' <<<"$want")
    # shellcheck disable=SC2053 # It is meant as a pattern.
    if got=$({ load drop.sql && load create.sql; } 2>&1) && got=$("$@" 2>&1) && [[ $got == $pattern ]]; then
        echo "ok $name"
    else
        echo "FAIL $name: got ${got@Q}, want ${want@Q}"
    fi
    load drop.sql >/dev/null 2>&1 || true
}
