# shellcheck shell=bash
# Choosing where a command that needs KVM runs. Needs common.sh and qemu.sh.

# kvm_works [as_root]: whether KVM_CREATE_VM succeeds.
kvm_works() {
    [[ -c /dev/kvm ]] && "$@" /usr/bin/python3 -c \
        'import fcntl, os; fcntl.ioctl(os.open("/dev/kvm", os.O_RDWR), 0xAE01, 0)' 2>/dev/null
}

kvm_works_for_root() {
    { ((EUID == 0)) || command -v sudo >/dev/null; } && kvm_works as_root
}

# privileged COMMAND...
# Runs COMMAND as root, then gives the user whatever it left in the build and deps folders.
privileged() {
    if ((EUID == 0)); then
        "$@"
        return
    fi
    local variables status=0
    mapfile -d '' variables < <(variables_to_pass)
    as_root env "${variables[@]}" "$@" || status=$?
    as_root chown -R --no-dereference --from=0 "$EUID:$(id -g)" "$BUILD" "$VIRTINE_DEPS"
    return "$status"
}

announce_emulation() {
    say "No usable /dev/kvm here: running under QEMU with kvm_amd." \
        "That is many times slower, and its timings mean nothing."
}

# with_kvm COMMAND...
with_kvm() {
    if kvm_works; then
        "$@"
    elif kvm_works_for_root; then
        say "You may not use /dev/kvm, so this runs through sudo. (Group kvm would let you.)"
        privileged "$@"
    else
        announce_emulation
        in_qemu "$@"
    fi
}
