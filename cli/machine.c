#include "machine.h"

#include "report.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/kvm.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define KVM_DEVICE "/dev/kvm"
#define UNMAPPED_GROUP 65534 /* how a user namespace shows a group from outside it */
#define LEAF_FEATURES 1
#define LEAF_MORE_FEATURES 7
#define LEAF_AMD_FEATURES 0x80000001
#define BIT_SVM (1U << 2)

static bool cpu_has(unsigned leaf, unsigned ecx_bit)
{
    unsigned eax, ebx, ecx, edx;

    return __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx) && (ecx & ecx_bit);
}

void check_cpu(void)
{
    cpu_set_t allowed;

    if (!cpu_has(LEAF_FEATURES, bit_OSXSAVE)) {
        report(FAIL, "cpu", "no XSAVE, which guests need to clear their registers");
        report_fix("in a virtual machine, pass the host's CPU model through");
    } else if (!cpu_has(LEAF_FEATURES, bit_AES)) {
        report(NOTE, "cpu", "no AES-NI, so AES is slow with or without virtines");
    } else {
        report(GOOD, "cpu", "has XSAVE%s",
               cpu_has(LEAF_MORE_FEATURES, bit_VAES) ? ", AES-NI and VAES" : " and AES-NI");
    }
    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) < 2)
        report(NOTE, "cpu", "only one CPU is allowed, and the fast crossing needs a second");
}

static void explain_missing_device(void)
{
    if (access("/sys/class/misc/kvm", F_OK) == 0)
        report_fix("the kernel has KVM, so pass the device in: --device " KVM_DEVICE
                   " for a container, PrivateDevices=no for a service");
    else if (cpu_has(LEAF_FEATURES, bit_VMX))
        report_fix("sudo modprobe kvm_intel; if that fails, enable VT-x in the firmware");
    else if (cpu_has(LEAF_AMD_FEATURES, BIT_SVM))
        report_fix("sudo modprobe kvm_amd; if that fails, enable SVM in the firmware");
    else
        report_fix("this CPU shows neither VT-x nor SVM: enable it in the firmware or, in a "
                   "virtual machine, enable nested virtualisation");
}

static void explain_group(gid_t number)
{
    const struct group *group = getgrgid(number);

    if (number == UNMAPPED_GROUP)
        report_fix("join the device's group on the host; rootless Podman also needs "
                   "--group-add keep-groups");
    else if (group)
        report_fix("sudo usermod -aG %s \"$USER\", then log in again", group->gr_name);
    else
        report_fix("join the device's group: --group-add %u for a container", number);
}

static void explain_forbidden_device(void)
{
    const mode_t group_use = S_IRGRP | S_IWGRP;
    struct stat status;

    if (stat(KVM_DEVICE, &status) == 0 && status.st_gid != 0 &&
        (status.st_mode & group_use) == group_use)
        explain_group(status.st_gid);
    else
        report_fix("start the program as root, or give " KVM_DEVICE
                   " to a group that you are in, with mode 660");
}

static int create_vm(int device)
{
    int vm;

    do
        vm = ioctl(device, KVM_CREATE_VM, 0);
    while (vm < 0 && errno == EINTR);
    return vm;
}

bool check_kvm(void)
{
    int device = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);

    if (device < 0) {
        int problem = errno;

        report(FAIL, "kvm", "cannot open " KVM_DEVICE ": %s", strerror(problem));
        if (problem == EACCES)
            explain_forbidden_device();
        else if (problem == EPERM)
            report_fix("allow the device: DeviceAllow=" KVM_DEVICE " rw for a service, "
                       "--device " KVM_DEVICE " for a container");
        else
            explain_missing_device();
        return false;
    }

    int vm = create_vm(device), problem = errno;
    close(device);
    if (vm < 0) {
        report(FAIL, "kvm", KVM_DEVICE " cannot make a virtual machine: %s", strerror(problem));
        report_fix("%s", problem == EBUSY ? "stop the other hypervisor, such as VirtualBox"
                                          : "check that it is KVM's device, and read dmesg");
        return false;
    }
    close(vm);
    report(GOOD, "kvm", "this user can make virtual machines");
    return true;
}
