#!/usr/bin/env bash
# lint.sh [FILE...]: checks these files, or all that git does not ignore. Needs a finished build.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

RUFF_VERSION=0.17.5
RUFF_HOME=$VIRTINE_DEPS/ruff-$RUFF_VERSION

install_ruff() {
    say "Installing ruff $RUFF_VERSION from PyPI"
    /usr/bin/python3 -m venv .
    bin/python -m pip install --quiet "ruff==$RUFF_VERSION"
}

files=()
if (($# > 0)); then
    names=$(realpath --canonicalize-existing --relative-to="$ROOT" -- "$@")
else
    names=.
fi
cd "$ROOT"
mapfile -t names <<<"$names"
mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard -- "${names[@]}")

formatted=() compiled=() shell=() python=() typed=()
for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file:$(head -c 64 "$file" | tr -d '\0' | sed -n 1p) in
    *.c:* | *.cpp:*) formatted+=("$file") compiled+=("$file") ;;
    *.h:*) formatted+=("$file") ;;
    test/*.py:* | test/*:\#!*python*) python+=("$file") ;;
    *.py:* | *:\#!*python*) python+=("$file") typed+=("$file") ;;
    *.sh:* | *:\#!*sh) shell+=("$file") ;;
    esac
done

failed=()

# check NAME FILE_ARRAY COMMAND...
check() {
    local name=$1
    local -n chosen=$2
    shift 2
    ((${#chosen[@]} > 0)) || return 0
    say "$name: ${#chosen[@]} files"
    "$@" "${chosen[@]}" || failed+=("$name")
}

((${#python[@]} == 0)) || provide "$RUFF_HOME" install_ruff

check clang-format formatted clang-format-19 --dry-run --Werror
check shellcheck shell shellcheck
check 'ruff check' python "$RUFF_HOME/bin/ruff" check --quiet --no-cache
check 'ruff format' python "$RUFF_HOME/bin/ruff" format --quiet --no-cache --diff
check mypy typed /usr/bin/mypy --cache-dir "$BUILD/mypy" --scripts-are-modules --no-error-summary
check clang-tidy compiled /usr/bin/python3 -B scripts/tidy.py "$BUILD"

((${#failed[@]} == 0)) || die "lint failed: $(printf '[%s] ' "${failed[@]}")"
say "Lint is clean"
