# shellcheck shell=bash
# Paths and messages for ./dev and the scripts beside this one.

set -euo pipefail
shopt -s inherit_errexit

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD=$ROOT/build
VIRTINE_DEPS=$(realpath -m "${VIRTINE_DEPS:-$BUILD/deps}")
export VIRTINE_DEPS

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'dev: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*"
        sudo -- "$@"
    fi
}

# provide FOLDER COMMAND...
# Unless FOLDER exists, runs COMMAND in an empty folder, which becomes FOLDER if COMMAND succeeds.
provide() {
    local folder=$1
    shift
    [[ ! -d $folder ]] || return 0
    mkdir -p "$(dirname "$folder")"
    (
        flock 9
        [[ ! -d $folder ]] || exit 0
        rm -rf "$folder.partial"
        mkdir "$folder.partial"
        cd "$folder.partial"
        "$@"
        mv "$folder.partial" "$folder"
    ) 9>"$folder.lock"
}

# Prints NAME=VALUE, each ending in a zero byte, for what a command run as root or in QEMU inherits.
variables_to_pass() {
    printf 'PATH=%s\0' "$PATH:/usr/sbin:/sbin"
    env -0 | grep -z -E '^(VIRTINE_|PYTEST_|CI=)'
}
