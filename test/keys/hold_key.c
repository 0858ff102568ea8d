/* Loads a key, signs with it, and stops at once, so that a scan sees a polling guest's memory as
 * that call left it. With no digest it only loads the key.
 *
 * Usage: hold_key FILE [DIGEST|-]. Standard input is a file with the passphrase, if there is one.
 */
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>

/* On a busy machine a poller often stops, and is restored, as soon as it has replied. */
#define MOST_TRIES 100

static int read_passphrase(char *buffer, int capacity, int writing, void *unused)
{
    (void)writing;
    (void)unused;
    return (int)pread(STDIN_FILENO, buffer, (size_t)capacity, 0);
}

static EVP_PKEY *load(const char *path)
{
    BIO *file = BIO_new_file(path, "r");
    EVP_PKEY *key = PEM_read_bio_PrivateKey(file, NULL, read_passphrase, NULL);

    BIO_free(file);
    return key;
}

static bool sign(EVP_PKEY *key, const char *digest)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned char signature[5000];
    size_t size = sizeof signature;
    bool done = EVP_DigestSignInit_ex(context, NULL, strcmp(digest, "-") != 0 ? digest : NULL, NULL,
                                      NULL, key, NULL) > 0 &&
                EVP_DigestSign(context, signature, &size, signature, 0) > 0;

    EVP_MD_CTX_free(context);
    return done;
}

static uint64_t counter(const EVP_PKEY *key, const char *name)
{
    uint64_t value = 0;
    OSSL_PARAM params[] = {OSSL_PARAM_uint64(name, &value), OSSL_PARAM_END};

    return OSSL_PROVIDER_get_params(EVP_PKEY_get0_provider(key), params) ? value : 0;
}

int main(int argc, char **argv)
{
    EVP_PKEY *key = argc > 1 ? load(argv[1]) : NULL;

    for (int tries = 1; key != NULL; tries++) {
        uint64_t restores = counter(key, "key-restores");

        if (argc > 2 ? !sign(key, argv[2]) : load(argv[1]) == NULL)
            break;
        if (tries == MOST_TRIES || counter(key, "key-polled-crossings") == 0 ||
            counter(key, "key-restores") == restores)
            return raise(SIGSTOP);
    }
    ERR_print_errors_fp(stderr);
    return 1;
}
