# shellcheck shell=bash
# Running Meson's tests. Needs build.sh and kvm.sh.

LOGS=$BUILD/meson-logs
MESON_TEST=(meson test -C "$BUILD" --no-rebuild --print-errorlogs)

# Tests run as root: they make namespaces, and start servers that change their user.
test_on_kvm() {
    ((EUID == 0)) || say "The tests need root, so they run through sudo"
    privileged "${MESON_TEST[@]}" --logbase run-kvm "$@"
}

test_in_qemu() {
    in_qemu "${MESON_TEST[@]}" --logbase run-qemu --timeout-multiplier "$QEMU_SLOWDOWN" "$@"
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
        runs=(test_in_qemu)
    elif ! kvm_works_for_root; then
        announce_emulation
        runs=(test_in_qemu)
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
