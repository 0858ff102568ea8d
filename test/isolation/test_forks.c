/* fork() at any moment. */
#include <unistd.h>

#include "crowd.h"

static void assert_child_has_nothing_of_its_parents(void)
{
    assert_int_equal(each_descriptor(VM_DESCRIPTOR, NULL, NULL), 0);
    assert_int_equal(each_descriptor(VCPU_DESCRIPTOR, NULL, NULL), 0);
}

static void contexts_keyed_before_a_fork_work_in_both_while_threads_are_in_calls(void **state)
{
    OSSL_LIB_CTX *library = load(CROSSING);
    struct crowd crowd = {.size = 4, .most_bytes = 1000000 / slowdown()};
    struct pair pair;

    assert_openssl(pair_open(&pair, library, "AES-256-GCM", 1));
    crowd_start(&crowd, library);
    for (unsigned round = 0; round < 40 / slowdown(); round++) {
        pid_t child = start_child();

        if (child == 0)
            assert_child_has_nothing_of_its_parents();
        assert_openssl(pair_encrypt(&pair, 1000));
        if (child == 0) {
            pair_close(&pair);
            OSSL_LIB_CTX_free(library);
            _exit(0);
        }
        finish_child(child);
    }
    crowd_stop(&crowd);
    pair_close(&pair);
    OSSL_LIB_CTX_free(library);
}

static void *make_first_call(void *context)
{
    static const unsigned char key[16];

    assert_openssl(EVP_EncryptInit_ex2(context, NULL, key, key, NULL));
    return NULL;
}

/* The first call makes the secret, the snapshot, a thread and a virtine. */
static void a_fork_during_the_first_call_gives_a_child_that_works(void **state)
{
    for (unsigned round = 0; round < 40 / slowdown(); round++) {
        OSSL_LIB_CTX *library = load(CROSSING);
        EVP_CIPHER *cipher = EVP_CIPHER_fetch(library, "AES-128-CTR", NULL);
        EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
        pthread_t thread;
        pid_t child;

        assert_openssl(EVP_EncryptInit_ex2(context, cipher, NULL, NULL, NULL));
        assert_int_equal(pthread_create(&thread, NULL, make_first_call, context), 0);
        usleep(round * 75 * slowdown() * slowdown());
        child = start_child();
        if (child == 0) {
            assert_child_has_nothing_of_its_parents();
            assert_openssl(encrypt_once(library, "AES-128-CTR", 100));
            _exit(0);
        }
        finish_child(child);
        assert_int_equal(pthread_join(thread, NULL), 0);
        EVP_CIPHER_CTX_free(context);
        EVP_CIPHER_free(cipher);
        OSSL_LIB_CTX_free(library);
    }
}

/* As a daemon does it: the parent is gone before the child's first call. */
static void daemonise(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);
    struct pair pair;
    int unloaded[2];
    pid_t child;
    char byte;

    assert_openssl(pair_open(&pair, library, "AES-128-CBC", 2));
    assert_int_equal(pipe(unloaded), 0);
    child = start_child();
    if (child > 0) {
        pair_close(&pair);
        OSSL_LIB_CTX_free(library);
        assert_int_equal(write(unloaded[1], "", 1), 1);
        finish_child(child);
    } else {
        assert_int_equal(read(unloaded[0], &byte, 1), 1);
        assert_openssl(pair_encrypt(&pair, 100));
    }
}

static void a_child_outlives_its_parents_provider(void **state)
{
    run_in_child(daemonise, CROSSING);
}

static void a_child_made_without_fork_handlers_works(void **state)
{
    OSSL_LIB_CTX *library = load(CROSSING);
    struct pair pair;
    pid_t child;

    assert_openssl(pair_open(&pair, library, "AES-128-OCB", 3));
    child = _Fork();
    if (child == 0) {
        become_child();
        assert_openssl(pair_encrypt(&pair, 100));
        _exit(0);
    }
    assert_openssl(pair_encrypt(&pair, 100));
    finish_child(child);
    pair_close(&pair);
    OSSL_LIB_CTX_free(library);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_CROSSING(contexts_keyed_before_a_fork_work_in_both_while_threads_are_in_calls),
        WITH_BOTH_CROSSINGS(a_fork_during_the_first_call_gives_a_child_that_works),
        WITH_BOTH_CROSSINGS(a_child_outlives_its_parents_provider),
        WITH_BOTH_CROSSINGS(a_child_made_without_fork_handlers_works),
    };

    find_module(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
