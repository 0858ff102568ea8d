#include "load.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/x509.h>

/* As OpenSSL's PEM_BUFSIZE. */
#define MOST_PASSPHRASE_BYTES 1024

static const char *const causes[KEY_VERDICT_COUNT] = {
    [KEY_ABSENT] = "it holds no private key in PEM or DER",
    [KEY_IS_REFERENCE] = "it is itself a reference to a key",
    [KEY_BAD_PEM] = "it is damaged: a PEM block is cut short or is not base64",
    [KEY_BAD_DER] = "it is damaged: the key does not decode",
    [KEY_INCONSISTENT] = "it is damaged: the parts of the key do not agree",
    [KEY_UNSUPPORTED_TYPE] = "the key is not RSA of up to 16384 bits, ECDSA, Ed25519 or ML-DSA",
    [KEY_UNSUPPORTED_ENCRYPTION] = "its encryption is not supported; use `openssl pkey -aes256`",
    [KEY_NEEDS_PASSPHRASE] = "it is encrypted, and no passphrase was given",
    [KEY_WRONG_PASSPHRASE] = "the passphrase is wrong, or the file is damaged",
};

/* What the guest returns. */
struct halves {
    struct key_report report;
    struct virtine_stream state, public_half;
    unsigned char state_bytes[KEY_MOST_STATE_BYTES], public_bytes[KEY_MOST_PUBLIC_BYTES];
};

__attribute__((format(printf, 3, 4))) static bool fail(struct load *load, uint32_t reason,
                                                       const char *format, ...)
{
    char cause[300];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    load->reason = reason;
    (void)snprintf(load->message, sizeof load->message, "%s: %s", load->reference.path, cause);
    /* The path comes from a file, and goes to a log. */
    for (char *at = load->message; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    }
    return false;
}

static bool ask_guest(struct load *load, struct virtine_stream *file, const char *passphrase,
                      size_t passphrase_size, struct halves *halves)
{
    struct virtine_route route = {.pool = load->provider->key_pool};

    halves->state = (struct virtine_stream){.out = halves->state_bytes,
                                            .out_capacity = sizeof halves->state_bytes};
    halves->public_half = (struct virtine_stream){.out = halves->public_bytes,
                                                  .out_capacity = sizeof halves->public_bytes};
    key_load(&route, file, passphrase, passphrase_size, &halves->state, &halves->public_half,
             &halves->report);
    if (route.error.status != VIRTINE_OK)
        return fail(load,
                    route.error.status >= VIRTINE_FAULT ? REASON_GUEST_FAILED : REASON_UNAVAILABLE,
                    "%s", route.error.message);
    if (halves->report.verdict >= KEY_VERDICT_COUNT || halves->report.type >= KEY_TYPE_COUNT ||
        (halves->report.verdict == KEY_LOADED && halves->state.out_size == 0))
        return fail(load, REASON_GUEST_FAILED, "the guest returned a false report");
    return true;
}

static bool open_in_guest(struct load *load, int descriptor, OSSL_PASSPHRASE_CALLBACK *ask,
                          void *argument, struct halves *halves)
{
    const OSSL_PARAM prompt[] = {
        OSSL_PARAM_utf8_string(OSSL_PASSPHRASE_PARAM_INFO, load->reference.path,
                               strlen(load->reference.path)),
        OSSL_PARAM_END,
    };
    struct virtine_stream file = {.from_file = true, .file = descriptor};
    char passphrase[MOST_PASSPHRASE_BYTES];
    size_t size = 0;
    struct stat status;
    bool asked;

    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(load, REASON_KEY_NOT_LOADED, "it is not a regular file");
    file.in_size = (size_t)status.st_size;
    if (file.in_size > KEY_MOST_FILE_BYTES)
        return fail(load, REASON_BEYOND_LIMIT, "it is larger than the limit of 1 MiB");

    asked = ask_guest(load, &file, NULL, 0, halves);
    if (asked && halves->report.verdict == KEY_NEEDS_PASSPHRASE && ask != NULL &&
        ask(passphrase, sizeof passphrase, &size, prompt, argument) && size <= sizeof passphrase)
        asked = ask_guest(load, &file, passphrase, size, halves);
    explicit_bzero(passphrase, sizeof passphrase);
    if (!asked || halves->report.verdict == KEY_LOADED)
        return asked;
    /* Programs that ask again for a passphrase look for OpenSSL's own reason. */
    return fail(load,
                halves->report.verdict == KEY_WRONG_PASSPHRASE
                    ? ERR_PACK(ERR_LIB_EVP, 0, EVP_R_BAD_DECRYPT)
                    : REASON_KEY_NOT_LOADED,
                "%s", causes[halves->report.verdict]);
}

/* Returns whether to go on and make a key. */
static bool check_fingerprint(struct load *load, const struct halves *halves)
{
    unsigned char fingerprint[KEY_FINGERPRINT_BYTES];

    if (!EVP_Q_digest(provider_library(load->provider), "SHA256", NULL, halves->public_bytes,
                      halves->public_half.out_size, fingerprint, NULL))
        return fail(load, REASON_KEY_NOT_LOADED, "protected keys need the default provider too");
    if (load->learned != NULL) {
        memcpy(load->learned, fingerprint, sizeof fingerprint);
        return false;
    }
    return memcmp(fingerprint, load->reference.fingerprint, sizeof fingerprint) == 0 ||
           fail(load, REASON_KEY_NOT_LOADED,
                "it holds another key than the one that was protected; if that is intended, run "
                "`virtinectl protect` again");
}

static bool join_halves(struct load *load, const struct halves *halves, struct key *key)
{
    const unsigned char *der = halves->public_bytes;

    if (key == NULL || !key_set_state(key, halves->state_bytes, halves->state.out_size))
        return fail(load, REASON_NO_MEMORY, "%m");
    key->public_half = d2i_PUBKEY_ex(NULL, &der, (long)halves->public_half.out_size,
                                     provider_library(load->provider), OTHER_PROVIDERS);
    if (key->public_half == NULL || !EVP_PKEY_is_a(key->public_half, key_type_names[key->type]))
        return fail(load, REASON_KEY_NOT_LOADED, "this program's %s cannot use this %s key",
                    OpenSSL_version(OPENSSL_VERSION), key_type_names[key->type]);
    return true;
}

void key_load_file(struct load *load, OSSL_PASSPHRASE_CALLBACK *ask, void *argument)
{
    struct halves *halves;
    int descriptor;

    if (load->reference.flaw != NULL) {
        load->reason = REASON_KEY_NOT_LOADED;
        (void)snprintf(load->message, sizeof load->message, "the reference %s",
                       load->reference.flaw);
        return;
    }
    if (load->provider->key_pool == NULL) {
        fail(load, REASON_UNAVAILABLE, "%s", load->provider->failure.message);
        return;
    }
    /* Opening a FIFO would otherwise wait for a writer. */
    descriptor = open(load->reference.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0) {
        fail(load, REASON_KEY_NOT_LOADED, "cannot open it: %m");
        return;
    }
    halves = calloc(1, sizeof *halves);
    if (halves == NULL) {
        fail(load, REASON_NO_MEMORY, "%m");
    } else if (open_in_guest(load, descriptor, ask, argument, halves) &&
               check_fingerprint(load, halves)) {
        struct key *key = key_new(load->provider, halves->report.type);

        if (join_halves(load, halves, key))
            load->key = key;
        else
            key_release(key);
    }
    free(halves);
    close(descriptor);
}
