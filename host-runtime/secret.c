#include "secret.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kvm.h"
#include "pages.h"

/* The page is the argument of KVM_SET_XSAVE, so the kernel alone writes and reads the secret, and
 * it passes through no register or stack of ours. */
struct vt_secret {
    uint16_t x87_control;
    uint8_t unused1[22];
    uint32_t mxcsr;
    uint32_t mxcsr_mask;
    struct {
        uint8_t value[8];
        uint8_t unused[8];
    } mmx[8];
    uint8_t unused2[352];
    uint64_t components;
    uint8_t unused3[3576];
};
_Static_assert(sizeof(struct vt_secret) == VT_PAGE, "the size of struct kvm_xsave");
_Static_assert(offsetof(struct vt_secret, components) == 512, "the XSAVE header");

/* Secret memory is locked, and hidden even from ptrace and the kernel's direct map. Kernels before
 * 6.5 have it only on request, and sandboxes may refuse it. */
static void *map_secret_memory(void)
{
    int fd = (int)syscall(SYS_memfd_secret, O_CLOEXEC);
    void *page;

    if (fd < 0)
        return NULL;
    page = vt_pages_map_file(fd, VT_PAGE);
    close(fd);
    /* The kernel may refuse the page only at its first use. It then fails a system call, but would
     * answer a store of ours with SIGBUS. */
    if (page != NULL && getentropy(page, 1) != 0) {
        vt_pages_unmap(page, VT_PAGE);
        return NULL;
    }
    return page;
}

static void *map_locked_memory(struct virtine_error *error)
{
    void *page = vt_pages_map(VT_PAGE, "the sealing key", error);

    if (page != NULL && (mlock(page, VT_PAGE) != 0 || madvise(page, VT_PAGE, MADV_DONTDUMP) != 0)) {
        vt_set_error(error, VIRTINE_NO_RESOURCES,
                     "cannot lock a page for the sealing key: %m; raise the limit on locked "
                     "memory (ulimit -l)");
        vt_pages_unmap(page, VT_PAGE);
        return NULL;
    }
    return page;
}

static bool protect(struct vt_secret *secret, int protection, struct virtine_error *error)
{
    return mprotect(secret, VT_PAGE, protection) == 0 ||
           vt_fail(error, VIRTINE_NO_RESOURCES, "cannot protect the sealing key: %m");
}

static bool generate(struct vt_secret *secret, struct virtine_error *error)
{
    secret->x87_control = 0x37f;
    secret->mxcsr = 0x1f80;
    secret->components = 0x3; /* x87 and SSE */
    for (size_t i = 0; i < 8; i++) {
        if (getentropy(secret->mmx[i].value, sizeof secret->mmx[i].value) != 0)
            return vt_fail(error, VIRTINE_NO_RESOURCES, "cannot get random bytes: %m");
    }
    return protect(secret, PROT_NONE, error);
}

struct vt_secret *vt_secret_new(struct virtine_error *error)
{
    struct vt_secret *secret = map_secret_memory();

    if (secret == NULL)
        secret = map_locked_memory(error);
    if (secret != NULL && !generate(secret, error)) {
        vt_secret_free(secret);
        return NULL;
    }
    return secret;
}

bool vt_secret_install(struct vt_secret *secret, const struct vt_descriptor *vcpu,
                       struct virtine_error *error)
{
    bool installed;

    if (!protect(secret, PROT_READ, error))
        return false;
    /* A forked child inherits no memory locks. On secret memory this changes nothing. */
    (void)mlock(secret, VT_PAGE);
    installed = VT_KVM(vcpu, KVM_SET_XSAVE, secret, error);
    return protect(secret, PROT_NONE, error) && installed;
}

/* No wiping: forked processes may share the page. */
void vt_secret_free(struct vt_secret *secret)
{
    vt_pages_unmap(secret, VT_PAGE);
}
