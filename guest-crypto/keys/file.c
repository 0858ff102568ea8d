/* Frees only what could add up: the caller empties the heap next. */
#include "file.h"

#include <string.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#define DER_SEQUENCE 0x30

static bool was_raised(int library, int reason)
{
    struct guest_errors errors = guest_errors_take();

    for (size_t i = 0; i < GUEST_MOST_ERRORS; i++) {
        if (errors.codes[i] == ERR_PACK(library, 0, reason))
            return true;
    }
    return false;
}

static int give_passphrase(char *buffer, int capacity, int writing, void *argument)
{
    const struct passphrase *passphrase = argument;

    (void)writing;
    if (passphrase->size > (size_t)capacity)
        return -1;
    memcpy(buffer, passphrase->text, passphrase->size);
    return (int)passphrase->size;
}

static enum key_verdict decrypt_traditional(char *header, unsigned char *body,
                                            struct passphrase passphrase, struct key_der *der)
{
    EVP_CIPHER_INFO cipher;

    if (!PEM_get_EVP_CIPHER_INFO(header, &cipher))
        return was_raised(ERR_LIB_PEM, PEM_R_UNSUPPORTED_ENCRYPTION) ? KEY_UNSUPPORTED_ENCRYPTION
                                                                     : KEY_BAD_PEM;
    if (cipher.cipher == NULL)
        return KEY_LOADED;
    if (passphrase.text == NULL)
        return KEY_NEEDS_PASSPHRASE;
    der->if_malformed = KEY_WRONG_PASSPHRASE;
    return PEM_do_header(&cipher, body, &der->size, give_passphrase, &passphrase)
               ? KEY_LOADED
               : KEY_WRONG_PASSPHRASE;
}

static enum key_verdict decrypt_pkcs8(struct passphrase passphrase, struct key_der *der)
{
    const unsigned char *next = der->bytes;
    const X509_SIG *encrypted = d2i_X509_SIG(NULL, &next, der->size);
    const ASN1_OCTET_STRING *ciphertext;
    const X509_ALGOR *scheme;
    unsigned char *plain;
    int size;

    guest_errors_take();
    if (encrypted == NULL)
        return KEY_LOADED;
    if (passphrase.text == NULL)
        return KEY_NEEDS_PASSPHRASE;
    X509_SIG_get0(encrypted, &scheme, &ciphertext);
    if (PKCS12_pbe_crypt(scheme, passphrase.text, (int)passphrase.size, ciphertext->data,
                         ciphertext->length, &plain, &size, 0) == NULL)
        return was_raised(ERR_LIB_PKCS12, PKCS12_R_PKCS12_CIPHERFINAL_ERROR)
                   ? KEY_WRONG_PASSPHRASE
                   : KEY_UNSUPPORTED_ENCRYPTION;
    *der = (struct key_der){plain, size, KEY_WRONG_PASSPHRASE};
    return KEY_LOADED;
}

static bool is_key_label(const char *label)
{
    return strcmp(label, PEM_STRING_PKCS8INF) == 0 || strcmp(label, PEM_STRING_PKCS8) == 0 ||
           strcmp(label, PEM_STRING_RSA) == 0 || strcmp(label, PEM_STRING_ECPRIVATEKEY) == 0;
}

static enum key_verdict unwrap_pem(const struct virtine_stream *file, struct passphrase passphrase,
                                   struct key_der *der)
{
    BIO *text = BIO_new_mem_buf(file->in, (int)file->in_size);
    enum key_verdict verdict = KEY_ABSENT;

    while (text != NULL && !BIO_eof(text)) {
        char *label, *header;
        unsigned char *body;
        long size;

        if (!PEM_read_bio(text, &label, &header, &body, &size)) {
            if (was_raised(ERR_LIB_PEM, PEM_R_NO_START_LINE))
                break;
            verdict = KEY_BAD_PEM; /* unless the damaged block was not the key */
            continue;
        }
        if (is_key_label(label)) {
            *der = (struct key_der){body, size, KEY_BAD_DER};
            return decrypt_traditional(header, body, passphrase, der);
        }
        if (strcmp(label, KEY_REFERENCE_LABEL) == 0)
            verdict = KEY_IS_REFERENCE;
        else if (strstr(label, PEM_STRING_PKCS8INF) != NULL)
            verdict = KEY_UNSUPPORTED_TYPE;
        OPENSSL_free(label);
        OPENSSL_free(header);
        OPENSSL_free(body);
    }
    return verdict;
}

enum key_verdict key_file_unwrap(const struct virtine_stream *file, struct passphrase passphrase,
                                 struct key_der *der)
{
    const unsigned char *bytes = file->in;
    enum key_verdict verdict = unwrap_pem(file, passphrase, der);

    if (verdict == KEY_ABSENT && file->in_size > 1 && bytes[0] == DER_SEQUENCE) {
        *der = (struct key_der){bytes, (long)file->in_size, KEY_ABSENT};
        verdict = KEY_LOADED;
    }
    if (verdict == KEY_LOADED)
        verdict = decrypt_pkcs8(passphrase, der);
    if (verdict == KEY_LOADED && (der->size == 0 || (size_t)der->size > KEY_MOST_STATE_BYTES))
        return der->if_malformed;
    return verdict;
}
