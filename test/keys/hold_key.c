/* Loads a key, signs with it, and stops at once, so that a scan sees even a polling guest's memory
 * as that call left it. With no digest it only loads the key.
 *
 * Usage: hold_key FILE [DIGEST|-]. A passphrase is read from standard input.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <openssl/err.h>
#include <openssl/pem.h>

static int read_passphrase(char *buffer, int capacity, int writing, void *unused)
{
    (void)writing;
    (void)unused;
    return (int)read(STDIN_FILENO, buffer, (size_t)capacity);
}

int main(int argc, char **argv)
{
    BIO *file = argc > 1 ? BIO_new_file(argv[1], "r") : NULL;
    EVP_PKEY *key = file ? PEM_read_bio_PrivateKey(file, NULL, read_passphrase, NULL) : NULL;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned char signature[5000];
    size_t size = sizeof signature;

    if (key == NULL ||
        (argc > 2 && (EVP_DigestSignInit_ex(context, NULL, strcmp(argv[2], "-") ? argv[2] : NULL,
                                            NULL, NULL, key, NULL) <= 0 ||
                      EVP_DigestSign(context, signature, &size, signature, 0) <= 0))) {
        ERR_print_errors_fp(stderr);
        return 1;
    }
    return raise(SIGSTOP);
}
