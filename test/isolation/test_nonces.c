/* Nothing that a guest makes up repeats, although every virtine starts from one snapshot. */
#include <sys/mman.h>
#include <unistd.h>

#include <openssl/provider.h>

#include "app.h"
#include "provider/aes/context.h"

#define BLOCK 16
#define CALLS 40
#define PROCESSES 4
#define ROUNDS 3 /* each on new virtines */
#define MOST_BLOCKS (CALLS * ROUNDS * PROCESSES * 128)

/* Shared between the processes. */
static struct collection {
    _Atomic size_t count;
    unsigned char blocks[MOST_BLOCKS][BLOCK];
} *collection;

static const unsigned char zeros[64];

static void collect(const unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at + BLOCK <= size; at += BLOCK) {
        size_t place = collection->count++;

        assert_true(place < MOST_BLOCKS);
        memcpy(collection->blocks[place], bytes + at, BLOCK);
    }
}

static int compare_blocks(const void *a, const void *b)
{
    return memcmp(a, b, BLOCK);
}

static void make_in_every_way(enum virtine_crossing crossing, void (*make)(OSSL_LIB_CTX *))
{
    OSSL_LIB_CTX *library = load(crossing);
    pid_t child = -1;
    int depth = 0;

    collection =
        mmap(NULL, sizeof *collection, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(collection != MAP_FAILED);
    expect_crashes(true);
    assert_openssl(encrypt_once(library, "AES-128-CTR", 0));
    while (depth < PROCESSES - 1 && (child = start_child()) == 0)
        depth++;
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned call = 0; call < CALLS / slowdown(); call++)
            make(library);
        sabotage_virtines();
        assert_openssl(encrypt_once(library, "AES-128-CTR", 0));
    }
    if (child > 0)
        finish_child(child);
    if (depth > 0)
        _exit(0);

    assert_true(collection->count >= PROCESSES * ROUNDS * (CALLS / slowdown()));
    qsort(collection->blocks, collection->count, BLOCK, compare_blocks);
    for (size_t i = 1; i < collection->count; i++)
        assert_memory_not_equal(collection->blocks[i - 1], collection->blocks[i], BLOCK);
    munmap(collection, sizeof *collection);
    OSSL_LIB_CTX_free(library);
}

static const OSSL_DISPATCH *row_of(const OSSL_ALGORITHM *cipher, int function)
{
    const OSSL_DISPATCH *row = cipher->implementation;

    while (row->function_id != function)
        row++;
    return row;
}

/* EVP hides the provider's context, so this goes to the provider itself. */
static int seal_a_context(OSSL_PROVIDER *provider, void *unused)
{
    int no_cache;
    const OSSL_ALGORITHM *cipher =
        OSSL_PROVIDER_query_operation(provider, OSSL_OP_CIPHER, &no_cache);
    struct aes_context *context;

    (void)unused;
    while (strstr(cipher->algorithm_names, "AES-128-GCM:") == NULL)
        cipher++;
    context = OSSL_FUNC_cipher_newctx(row_of(cipher, OSSL_FUNC_CIPHER_NEWCTX))(
        OSSL_PROVIDER_get0_provider_ctx(provider));
    assert_openssl(OSSL_FUNC_cipher_encrypt_init(row_of(cipher, OSSL_FUNC_CIPHER_ENCRYPT_INIT))(
        context, zeros, 16, zeros, 12, NULL));
    collect(context->sealed, context->sealed_size);
    OSSL_FUNC_cipher_freectx(row_of(cipher, OSSL_FUNC_CIPHER_FREECTX))(context);
    return 1;
}

static void make_sealed_context(OSSL_LIB_CTX *library)
{
    assert_true(OSSL_PROVIDER_do_all(library, seal_a_context, NULL));
}

/* The contexts are all alike, so a key stream that was used twice would show. */
static void no_two_sealed_contexts_share_a_block(void **state)
{
    make_in_every_way(CROSSING, make_sealed_context);
}

/* TLS 1.2 starts its explicit IVs at 8 random bytes. */
static void make_explicit_iv(OSSL_LIB_CTX *library)
{
    EVP_CIPHER *cipher = EVP_CIPHER_fetch(library, "AES-128-GCM", NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    unsigned char iv[BLOCK] = {0};

    assert_openssl(EVP_EncryptInit_ex2(context, cipher, zeros, NULL, NULL));
    assert_openssl(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_IV_FIXED, 4, iv) > 0);
    assert_openssl(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_IV_GEN, 8, iv) > 0);
    collect(iv, sizeof iv);
    EVP_CIPHER_CTX_free(context);
    EVP_CIPHER_free(cipher);
}

static void no_two_explicit_ivs_are_the_same(void **state)
{
    make_in_every_way(CROSSING, make_explicit_iv);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH_CROSSINGS(no_two_sealed_contexts_share_a_block),
        WITH_BOTH_CROSSINGS(no_two_explicit_ivs_are_the_same),
    };

    find_module(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
