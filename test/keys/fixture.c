#include "fixture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>

OSSL_LIB_CTX *library;
static OSSL_PROVIDER *provider;

static struct kind {
    const char *name, *type, *options[3][2];
    struct pair pair;
} kinds[] = {
    {"RSA-2048", "RSA", {{"rsa_keygen_bits", "2048"}}, {0}},
    {"RSA-1031", "RSA", {{"rsa_keygen_bits", "1031"}, {"rsa_keygen_pubexp", "3"}}, {0}},
    {"RSA-4096, 4 primes", "RSA", {{"rsa_keygen_bits", "4096"}, {"rsa_keygen_primes", "4"}}, {0}},
    {"RSA-PSS", "RSA-PSS", {{NULL}}, {0}},
    {"RSA-PSS, restricted",
     "RSA-PSS",
     {{"rsa_pss_keygen_md", "SHA384"},
      {"rsa_pss_keygen_mgf1_md", "SHA256"},
      {"rsa_pss_keygen_saltlen", "24"}},
     {0}},
    {"P-256", "EC", {{"ec_paramgen_curve", "P-256"}}, {0}},
    {"another P-256", "EC", {{"ec_paramgen_curve", "P-256"}}, {0}},
    {"P-384", "EC", {{"ec_paramgen_curve", "P-384"}}, {0}},
    {"P-521", "EC", {{"ec_paramgen_curve", "P-521"}}, {0}},
    {"brainpoolP256r1", "EC", {{"ec_paramgen_curve", "brainpoolP256r1"}}, {0}},
    {"Ed25519", "ED25519", {{NULL}}, {0}},
    {"ML-DSA-44", "ML-DSA-44", {{NULL}}, {0}},
    {"ML-DSA-65", "ML-DSA-65", {{NULL}}, {0}},
    {"ML-DSA-87", "ML-DSA-87", {{NULL}}, {0}},
};

void check_at(bool passed, const char *what, const char *file, int line)
{
    if (passed)
        return;
    ERR_print_errors_fp(stderr);
    fail_msg("%s:%d: %s failed", file, line, what);
}

void assert_error_says(const char *words)
{
    BIO *text = BIO_new(BIO_s_mem());
    char *errors = NULL;

    ERR_print_errors(text);
    BIO_write(text, "", 1);
    BIO_get_mem_data(text, &errors);
    if (strstr(errors, words) == NULL)
        fail_msg("no error says \"%s\":\n%s", words, errors);
    BIO_free(text);
}

/* A file with no name but this one, which lasts until it is closed. */
static FILE *scratch_file(char path[32])
{
    int file = memfd_create("scratch", MFD_CLOEXEC);

    snprintf(path, 32, "/proc/self/fd/%d", file);
    return fdopen(file, "w");
}

static void unload(void)
{
    for (size_t i = 0; i < COUNT(kinds); i++) {
        EVP_PKEY_free(kinds[i].pair.guarded);
        kinds[i].pair.guarded = NULL;
    }
    if (provider != NULL)
        OSSL_PROVIDER_unload(provider);
    OSSL_LIB_CTX_free(library);
}

void use_crossing(const char *crossing)
{
    char path[32];
    FILE *config = scratch_file(path);

    unload();
    fprintf(config, ".include %s/conf/openssl-virtine.cnf\n[virtine_sect]\n",
            getenv("VIRTINE_SOURCE"));
    fprintf(config, "module = %s/provider/virtine.so\ncrossing = %s\n", getenv("VIRTINE_BUILD"),
            crossing);
    fflush(config);
    library = OSSL_LIB_CTX_new();
    check(OSSL_LIB_CTX_load_config(library, path));
    check((provider = OSSL_PROVIDER_load(library, "virtine")) != NULL);
    fclose(config);
}

int fixture_open(void **state)
{
    (void)state;
    use_crossing("auto");
    return 0;
}

int fixture_close(void **state)
{
    (void)state;
    unload();
    for (size_t i = 0; i < COUNT(kinds); i++)
        EVP_PKEY_free(kinds[i].pair.plain);
    return 0;
}

static EVP_PKEY *generate(const struct kind *kind)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, kind->type, NULL);
    EVP_PKEY *key = NULL;

    check(EVP_PKEY_keygen_init(context));
    for (size_t i = 0; i < COUNT(kind->options) && kind->options[i][0] != NULL; i++)
        check(EVP_PKEY_CTX_ctrl_str(context, kind->options[i][0], kind->options[i][1]));
    check(EVP_PKEY_generate(context, &key));
    EVP_PKEY_CTX_free(context);
    return key;
}

/* Makes the reference as docs/keys.md describes it, with none of the product's code. */
EVP_PKEY *load_guarded(const EVP_PKEY *plain, const void *contents, size_t size)
{
    unsigned char bytes[1 + 32 + 32] = {1}, *public_half = NULL;
    char *path = (char *)bytes + 33;
    FILE *file = scratch_file(path);
    int public_size = i2d_PUBKEY(plain, &public_half);
    BIO *reference = BIO_new(BIO_f_readbuffer()), *text = BIO_new(BIO_s_mem());
    EVP_PKEY *key;

    check(fwrite(contents, 1, size, file) == size && fflush(file) == 0);
    check(EVP_Digest(public_half, (size_t)public_size, bytes + 1, NULL, EVP_sha256(), NULL));
    check(PEM_write_bio(text, "VIRTINE KEY REFERENCE", "", bytes, 33 + (long)strlen(path)));
    key =
        PEM_read_bio_PrivateKey_ex(BIO_push(reference, text), NULL, NULL, "sesame", library, NULL);
    BIO_free_all(reference);
    OPENSSL_free(public_half);
    fclose(file);
    return key;
}

static EVP_PKEY *guard(const EVP_PKEY *plain)
{
    BIO *text = BIO_new(BIO_s_mem());
    EVP_PKEY *key;
    BUF_MEM *pem;

    check(PEM_write_bio_PrivateKey(text, plain, NULL, NULL, 0, NULL, NULL));
    BIO_get_mem_ptr(text, &pem);
    key = load_guarded(plain, pem->data, pem->length);
    check(key != NULL && ERR_peek_error() == 0);
    BIO_free(text);
    return key;
}

struct pair pair_of(const char *name)
{
    struct kind *kind = kinds;

    while (strcmp(kind->name, name) != 0)
        assert_true(++kind < kinds + COUNT(kinds));
    if (kind->pair.plain == NULL)
        kind->pair.plain = generate(kind);
    if (kind->pair.guarded == NULL)
        kind->pair.guarded = guard(kind->pair.plain);
    return kind->pair;
}

uint64_t counter(const char *name)
{
    uint64_t value = UINT64_MAX;
    OSSL_PARAM params[] = {OSSL_PARAM_uint64(name, &value), OSSL_PARAM_END};

    check(OSSL_PROVIDER_get_params(provider, params) && value != UINT64_MAX);
    return value;
}
