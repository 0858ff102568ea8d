# shellcheck shell=bash
# Running a command in an emulated machine that has KVM. Needs common.sh and apt.sh.

QEMU_MODULES=(virtio_pci 9pnet_virtio 9p overlay kvm_amd tun veth)
# By how much to stretch time limits there.
QEMU_SLOWDOWN=20
# QEMU emulates `rep movsb` a byte at a time, and walks page tables in software.
QEMU_CPU=max,erms=off,fsrm=off,la57=off
# Without tsc=reliable, each reading of the clock is a system call and an access to a device. Fixed
# addresses let QEMU use a program's translated code again.
QEMU_KERNEL_OPTIONS='mitigations=off init_on_alloc=0 tsc=reliable norandmaps'

# Leaves Debian's kernel in ./vmlinuz, and the modules that we need in ./modules, in loading order.
unpack_kernel() {
    say "Fetching a kernel for QEMU (unpacked, not installed)"
    local release package version order module
    release=$(source /etc/os-release && echo "$VERSION_CODENAME")
    package=$(private_apt deb "$release" apt-cache depends linux-image-amd64 |
        awk '$1 == "Depends:" && $2 ~ /^linux-image-/ { print $2 }')
    version=${package#linux-image-}
    mkdir package modules
    (cd package && unpack_packages "$package")
    [[ -e package/lib ]] || ln -s usr/lib package/lib
    cp "package/boot/vmlinuz-$version" vmlinuz
    /sbin/depmod --basedir "$PWD/package" "$version"
    /sbin/modprobe --dirname "$PWD/package" --set-version "$version" --config /dev/null \
        --show-depends --all "${QEMU_MODULES[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ { printf "%02d %s\n", n++, $2 }' |
        while read -r order module; do
            xz --decompress --force --stdout "$module" >"modules/$order.ko"
        done
    rm -rf package
}

# pack_initramfs EMPTY_FOLDER KERNEL_FOLDER COMMAND...
# Prints an initial file system whose /init runs COMMAND.
pack_initramfs() (
    local variables
    mapfile -d '' variables < <(variables_to_pass)
    cd "$1" || exit
    cp -r "$2/modules" .
    shift 2
    cp /bin/busybox .
    cp "$ROOT/scripts/qemu-init.sh" init
    printf '%s\n' "$BUILD" >build-path
    printf '%s\n' "$VIRTINE_DEPS" >deps-path
    {
        printf 'cd %q && exec' "$OLDPWD"
        printf ' %q' env -i HOME=/qemu-tmp TMPDIR=/qemu-tmp LANG=C.UTF-8 "${variables[@]}" "$@"
    } >job.sh
    find . | cpio --quiet --create --format=newc
)

# in_qemu COMMAND...
# Runs COMMAND as root, with no input and no network, and returns its status. It sees this
# machine's files; what it writes outside the build and deps folders is thrown away.
in_qemu() (
    install_packages qemu
    local kernel job
    kernel=$VIRTINE_DEPS/kernel-$(cksum <<<"${QEMU_MODULES[*]}" | cut -d ' ' -f 1)
    provide "$kernel" unpack_kernel

    job=$(mktemp -d)
    trap 'rm -rf "$job"' EXIT
    mkdir -p "$job/initramfs" "$BUILD"
    VIRTINE_SLOWDOWN=$QEMU_SLOWDOWN pack_initramfs "$job/initramfs" "$kernel" "$@" >"$job/initrd"

    local share=local,security_model=none,multidevs=remap
    qemu-system-x86_64 -accel tcg -cpu "$QEMU_CPU" -smp 2 -m 3G -nodefaults -display none \
        -no-reboot -kernel "$kernel/vmlinuz" -initrd "$job/initrd" \
        -append "console=ttyS0 quiet panic=-1 $QEMU_KERNEL_OPTIONS" \
        -serial "file:$job/console" -serial stdio -serial "file:$job/status" \
        -virtfs "$share,mount_tag=root,path=/,readonly=on" \
        -virtfs "$share,mount_tag=build,path=${BUILD//,/,,}" \
        -virtfs "$share,mount_tag=deps,path=${VIRTINE_DEPS//,/,,}" </dev/null | cat

    if [[ ! -s $job/status ]]; then
        tail -n 50 "$job/console" >&2
        die "QEMU's machine stopped before the command ended; its console is above"
    fi
    return "$(<"$job/status")"
)
