# shellcheck shell=bash
# Running Meson's tests. Needs build.sh and kvm.sh.

LOGS=$BUILD/meson-logs
MESON_TEST=(meson test -C "$BUILD" --no-rebuild --print-errorlogs)

# Tests run as root: they make namespaces, and start servers that change their user.
test_on_kvm() {
    ((EUID == 0)) || say "The tests need root, so they run through sudo"
    privileged "${MESON_TEST[@]}" --logbase run-kvm "$@"
}

# chosen_from SUITE MESON_TEST_ARGUMENT...: prints the names of the chosen tests that are in SUITE.
chosen_from() {
    "${MESON_TEST[@]}" --list "${@:2}" | sed -n -E "s,^[^ ]*[:+]$1(\\+[^ ]*)? / ,,p"
}

# See test/toolchain/ahead.py. A build that fails here is tried again, and reported, under QEMU.
compile_ahead() {
    local names
    mapfile -t names < <(chosen_from toolchain "$@")
    ((${#names[@]} > 0)) || return 0
    say "Compiling the programs of the suite 'toolchain' outside QEMU"
    VIRTINE_BUILD_ONLY=1 VIRTINE_SLOWDOWN=$QEMU_SLOWDOWN "${MESON_TEST[@]}" --logbase ahead \
        --timeout-multiplier "$QEMU_SLOWDOWN" --suite toolchain "${names[@]}" >/dev/null || true
}

test_in_qemu() {
    set -- --no-suite no-kvm "$@"
    "${MESON_TEST[@]}" --list "$@" >/dev/null || return 0
    local -x VIRTINE_AHEAD=$BUILD/test/toolchain/ahead
    rm -rf "$VIRTINE_AHEAD"
    mkdir -p "$VIRTINE_AHEAD"
    compile_ahead "$@"
    in_qemu "${MESON_TEST[@]}" --logbase run-qemu --timeout-multiplier "$QEMU_SLOWDOWN" "$@"
}

# Runs the chosen tests that test_in_qemu leaves out.
test_outside_qemu() {
    local names
    mapfile -t names < <(chosen_from no-kvm "$@")
    ((${#names[@]} == 0)) || "${MESON_TEST[@]}" --logbase run-host --suite no-kvm "${names[@]}"
}

# QEMU's machine has no network, so what the tests need is fetched before any of them runs.
fetch_for_tests() {
    "$ROOT/scripts/hosts.sh" 3.5 "$VIRTINE_DEPS/openssl-source"
    (cd "$ROOT/test" && /usr/bin/python3 -B -c \
        'import apps.programs; apps.programs.applications()')
}

count_results() {
    { cat "$LOGS"/run-*.json 2>/dev/null || true; } | { grep -c -E "\"result\": \"($1)\"" || true; }
}

# Prints the totals of all runs, and fails unless some test passed and none did otherwise.
report_results() {
    local passed skipped failed
    passed=$(count_results 'OK|EXPECTEDFAIL')
    skipped=$(count_results SKIP)
    failed=$(($(count_results '[A-Z]+') - passed - skipped))
    printf '%d passed, %d failed' "$passed" "$failed"
    ((skipped == 0)) || printf ', %d skipped' "$skipped"
    echo
    ((passed > 0 && failed == 0))
}

# run_tests [--qemu] [MESON_TEST_ARGUMENT...]
run_tests() {
    install_packages build test
    build all meson-test-prereq
    fetch_for_tests
    rm -f "$LOGS"/run-*

    # A failed run must not stop the next. `||` would turn off errexit inside the functions.
    local runs=() run status=0
    if [[ ${1:-} == --qemu ]]; then
        shift
        runs=(test_outside_qemu test_in_qemu)
    elif ! kvm_works_for_root; then
        announce_emulation
        runs=(test_outside_qemu test_in_qemu)
    elif (($# > 0)); then
        runs=(test_on_kvm)
    else
        runs=(test_on_kvm test_kernel_suite_in_qemu)
    fi
    for run in "${runs[@]}"; do
        set +e
        (
            set -e
            "$run" "$@"
        )
        status=$((status | $?))
        set -e
    done
    report_results
    return "$status"
}

test_kernel_suite_in_qemu() {
    say "Running the suite 'kernel' again, under QEMU with kvm_amd"
    test_in_qemu --suite kernel
}
