/* What daemons do to themselves. Each works, or fails with an error that names the remedy. */
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <openssl/err.h>

#include "app.h"

#define NOBODY 65534
#define UNUSED_USER 54321 /* who has no processes */
#define FIRST_FREE 3
#define DECOYS 24
#define WIDE (1 << 20) /* more than the usual window holds */

static void become(uid_t user)
{
    if (setgroups(0, NULL) != 0 || setgid(user) != 0 || setuid(user) != 0)
        fail_msg("cannot change user; run this test as root");
}

/* A folder that has been removed is empty, and needs no tidying up. */
static void enter_empty_root(void)
{
    char folder[] = "/tmp/virtine-root-XXXXXX";

    assert_true(mkdtemp(folder) != NULL && chdir(folder) == 0 && rmdir(folder) == 0);
    assert_int_equal(chroot("."), 0);
}

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;

    assert_int_equal(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    assert_int_equal(setrlimit(resource, &limit), 0);
}

static void assert_works(OSSL_LIB_CTX *library)
{
    assert_openssl(encrypt_once(library, "AES-128-GCM", 1000));
    assert_openssl(encrypt_once(library, "AES-256-CCM", WIDE / slowdown()));
}

static void jail_before_the_first_call(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    enter_empty_root();
    become(NOBODY);
    assert_works(library);
}

static void jail_after_a_call(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);
    struct pair pair;
    pid_t worker;

    assert_openssl(pair_open(&pair, library, "AES-128-GCM", 1));
    enter_empty_root();
    become(NOBODY);
    worker = start_child();
    assert_openssl(pair_encrypt(&pair, 1000));
    assert_works(library);
    if (worker > 0)
        finish_child(worker);
}

static void close_all_and_reuse_the_numbers(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);
    struct pair pair;

    assert_openssl(pair_open(&pair, library, "AES-128-GCM", 1));
    /* At once, while a guest may still be polling; later; and with the numbers left free. */
    for (int round = 0; round < 3; round++) {
        int decoys = round < 2 ? DECOYS : 0;

        assert_openssl(pair_encrypt(&pair, 1000));
        usleep(round * 5000);
        closefrom(FIRST_FREE);
        for (int fd = FIRST_FREE; fd < FIRST_FREE + decoys; fd++)
            assert_int_equal(memfd_create("decoy", 0), fd);
        assert_openssl(pair_encrypt(&pair, 1000));
        assert_works(library);
        assert_int_equal(each_descriptor("/memfd:decoy", NULL, NULL), decoys);
    }
    closefrom(FIRST_FREE);
    for (int fd = FIRST_FREE; fd < FIRST_FREE + DECOYS; fd++)
        assert_int_equal(memfd_create("decoy", 0), fd);
    pair_close(&pair);
    OSSL_LIB_CTX_free(library);
    assert_int_equal(each_descriptor("/memfd:decoy", NULL, NULL), DECOYS);
}

static void close_all_in_a_jail(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    assert_works(library);
    enter_empty_root();
    closefrom(FIRST_FREE);
    while (encrypt_once(library, "AES-128-GCM", 1000)) /* a guest polls on to the end of its turn */
        ;
    assert_openssl_failed(false, "opening /dev/kvm failed");
}

/* With these closed, their numbers must not go to us, or the program's output would. */
static void close_the_standard_streams(enum virtine_crossing crossing)
{
    int kept = dup(STDERR_FILENO);
    OSSL_LIB_CTX *library;
    bool worked, taken = false;

    if (kept < 0)
        abort();
    for (int fd = 0; fd < FIRST_FREE; fd++)
        close(fd);
    library = try_to_load(crossing);
    worked = library != NULL && encrypt_once(library, "AES-128-GCM", 1000);
    for (int fd = 0; fd < FIRST_FREE; fd++)
        taken |= fcntl(fd, F_GETFD) >= 0;
    dup2(kept, STDERR_FILENO);
    assert_openssl(worked);
    assert_false(taken);
}

static void lock_all_memory(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);
    struct pair pair;

    assert_int_equal(mlockall(MCL_CURRENT | MCL_FUTURE), 0);
    assert_openssl(pair_open(&pair, library, "AES-128-CTR", 1));
    /* Enough for the runtime to try to drop dirty pages, which the lock forbids. */
    for (unsigned round = 0; round < 100 / slowdown(); round++)
        assert_openssl(pair_encrypt(&pair, 200000));
    assert_works(library);
}

/* Raises the limit from `least` in steps, until calls work. Until then they must say `words`. */
static void raise_until_it_works(OSSL_LIB_CTX *library, int resource, rlim_t least, rlim_t step,
                                 const char *words)
{
    static unsigned char bytes[16];
    EVP_CIPHER *cipher = EVP_CIPHER_fetch(library, "AES-128-CTR", NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    struct rlimit usual;
    unsigned refusals = 0;

    assert_int_equal(getrlimit(resource, &usual), 0);
    assert_openssl(EVP_EncryptInit_ex2(context, cipher, NULL, NULL, NULL));
    for (;; refusals++) {
        bool keyed;

        set_limit(resource, least + refusals * step);
        keyed = EVP_EncryptInit_ex2(context, NULL, bytes, bytes, NULL);
        set_limit(resource, usual.rlim_cur);
        if (keyed)
            break;
        assert_openssl_failed(keyed, words);
    }
    assert_true(refusals > 0);
    assert_openssl(encrypt_once(library, "AES-128-GCM", 1000));
}

static void limit_descriptors(enum virtine_crossing crossing)
{
    raise_until_it_works(load(crossing), RLIMIT_NOFILE, 0, 1, "ulimit -n");
}

static void limit_address_space(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    raise_until_it_works(library, RLIMIT_AS, (rlim_t)measure_usage().mapped_kib * 1024, 65536,
                         "memory");
}

static void limit_threads(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    become(UNUSED_USER + (uid_t)getpid());
    raise_until_it_works(library, RLIMIT_NPROC, 1, 1, "ulimit -u");
}

/* A poller takes a thread, and KVM may take another for its virtine. Calls go on without them. */
static void leave_too_few_threads_to_poll(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);
    bool worked = false;

    become(UNUSED_USER + (uid_t)getpid());
    for (rlim_t limit = 1; limit <= 8; limit++) {
        set_limit(RLIMIT_NPROC, limit);
        worked = worked || encrypt_once(library, "AES-128-CTR", 16);
        ERR_clear_error();
        for (unsigned call = 0; worked && call < 2000 / slowdown(); call++)
            assert_openssl(encrypt_once(library, "AES-128-CTR", 16));
    }
    assert_true(worked);
}

static void limit_locked_memory(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    become(NOBODY);
    raise_until_it_works(library, RLIMIT_MEMLOCK, 0, 4096, "ulimit -l");
}

static void lock_all_memory_under_a_limit(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    assert_int_equal(mlockall(MCL_FUTURE), 0);
    become(NOBODY);
    raise_until_it_works(library, RLIMIT_MEMLOCK, 0, 65536, "memory");
}

static void forbid_growing_files(enum virtine_crossing crossing)
{
    set_limit(RLIMIT_FSIZE, 0);
    assert_works(load(crossing));
}

static void pin_to_one_cpu(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_works(library);
    assert_works(load(crossing));
}

static void try_with_each_crossing(void **state)
{
    void (*scene)(enum virtine_crossing) = (void (*)(enum virtine_crossing))*state;

    run_in_child(scene, VIRTINE_DIRECT);
    run_in_child(scene, VIRTINE_POLLED);
}

static void try_with_auto(void **state)
{
    run_in_child((void (*)(enum virtine_crossing))*state, VIRTINE_AUTO);
}

#define SCENE(name, function) {name, try_with_each_crossing, NULL, NULL, (void *)(function)}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENE("works_after_chroot_and_setuid", jail_before_the_first_call),
        SCENE("contexts_outlast_chroot_setuid_and_fork", jail_after_a_call),
        SCENE("works_after_all_descriptors_close_and_leaves_their_heirs_alone",
              close_all_and_reuse_the_numbers),
        SCENE("says_so_when_kvm_is_closed_and_out_of_reach", close_all_in_a_jail),
        SCENE("never_takes_the_number_of_a_standard_stream", close_the_standard_streams),
        SCENE("works_under_mlockall", lock_all_memory),
        SCENE("names_the_limit_on_descriptors_and_recovers", limit_descriptors),
        SCENE("names_the_limit_on_memory_and_recovers", limit_address_space),
        SCENE("names_the_limit_on_threads_and_recovers", limit_threads),
        {"auto_stays_direct_with_too_few_threads_to_poll", try_with_auto, NULL, NULL,
         (void *)leave_too_few_threads_to_poll},
        SCENE("names_the_limit_on_locked_memory_and_recovers", limit_locked_memory),
        SCENE("names_the_limit_under_mlockall_and_recovers", lock_all_memory_under_a_limit),
        SCENE("works_when_no_file_may_grow", forbid_growing_files),
        SCENE("works_on_one_cpu", pin_to_one_cpu),
    };

    find_module(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
