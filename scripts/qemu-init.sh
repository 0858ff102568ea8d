#!/busybox sh
# shellcheck shell=dash
# The first process of QEMU's machine. It runs /job.sh on the host's files, with the output on the
# second serial port and the exit status on the third.
set -eu
/busybox mkdir -p /bin /dev /host /changes /new
/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev

for module in /modules/*; do
    insmod "$module"
done

share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,cache=loose$3" "$1" "$2"
}

share root /host ,ro
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t tmpfs -o mode=755 run /new/run
# Not the host's /tmp or /root: what root left there is closed to a QEMU that a user started.
mkdir /new/qemu-tmp
mount -t tmpfs tmp /new/qemu-tmp
mount -t devtmpfs dev /new/dev
mkdir /dev/pts /dev/shm
mount -t devpts pts /new/dev/pts
mount -t tmpfs shm /new/dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
share build "/new$(cat /build-path)" ''
share deps "/new$(cat /deps-path)" ''
ip link set lo up
stty -F /dev/ttyS1 raw
cp /busybox /job.sh /new/run

# The kernel patches its own code when the first VM or vCPU comes and when the last goes, which is
# the likely cause of rare hangs of QEMU 7.2. This keeps one of each for the machine's life.
cat >/new/run/hold-vm.py <<'END'
import fcntl, os, signal
vm = fcntl.ioctl(os.open("/dev/kvm", os.O_RDWR), 0xAE01, 0)  # KVM_CREATE_VM
fcntl.ioctl(vm, 0xAE41, 0)  # KVM_CREATE_VCPU
print(flush=True)
signal.pause()
END

# Not chroot: the kernel denies user namespaces to a process that is in one.
# shellcheck disable=SC2016 # the next shell expands it
exec switch_root /new /run/busybox sh -c '
    set -o pipefail
    { /usr/bin/python3 -IS /run/hold-vm.py & } | read -r _
    /bin/bash /run/job.sh </dev/null 2>&1 | cat >/dev/ttyS1
    status=$?
    sync
    printf %s $status >/dev/ttyS2
    /run/busybox poweroff -f'
