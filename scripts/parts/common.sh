# shellcheck shell=bash
# What every script starts with: the project's root, messages, exit codes and timed stages.

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034  # used by the scripts that source this one
readonly root exit_failed=1 exit_usage=2 exit_machine=3

say() { printf '%s\n' "$@"; }

# die CODE LINE...
die() {
  printf '%s: %s\n' "${0##*/}" "$2" >&2
  if (($# > 2)); then say "${@:3}" >&2; fi
  exit "$1"
}

have() { command -v "$1" >/dev/null; }

# at_least VERSION MINIMUM
at_least() { [[ -n $1 ]] && say "$2" "$1" | sort --version-sort --check=quiet; }

# stage NAME COMMAND...: returns the command's status. `set -e` does not reach into the command.
stage() {
  local name=$1 started=$SECONDS status=0 outcome=finished
  say "" "==> $name"
  "${@:2}" || status=$? outcome=FAILED
  say "<== $name: $outcome in $((SECONDS - started)) s"
  return "$status"
}
