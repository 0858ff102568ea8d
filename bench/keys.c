/* Times signing with a protected key against the same key in the default provider, turn by turn.
 *
 * Usage: keys CONFIG KEY REFERENCE digest|message ROUNDS
 *
 * `digest` signs over and over on one context, as `openssl speed` does. `message` makes a context
 * for each signature, as libssl does. For each round it prints the cores' round trip and distance,
 * and then for the default provider, ours, and a bare KVM_RUN, the nanoseconds of wall and CPU time
 * for a call and the share of calls that were polled.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>

#include "bare_run.h"
#include "cores.h"
#include "timing.h"

/* Long enough for `auto` to start polling, and to hold several restores and blinding factors. */
#define WARM_UP_NS 25e6
#define TURN_NS 60e6
#define PARKING_NS 2e6

struct signer {
    OSSL_LIB_CTX *library;
    OSSL_PROVIDER *provider; /* ours, or NULL */
    EVP_PKEY *key;
    EVP_PKEY_CTX *context; /* NULL to sign messages */
    const char *digest;
    unsigned char signature[1024];
    size_t size;
};

static const unsigned char input[32] = "the transcript of a handshake";

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "keys: cannot %s\n", what);
    ERR_print_errors_fp(stderr);
    exit(1);
}

static EVP_PKEY_CTX *begin(const struct signer *signer, int (*init)(EVP_PKEY_CTX *))
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(signer->library, signer->key, NULL);

    require(init(context) > 0 && EVP_PKEY_CTX_set_signature_md(context, EVP_sha256()) > 0, "begin");
    return context;
}

static struct signer open_signer(const char *config, const char *path, bool messages)
{
    struct signer signer = {.library = OSSL_LIB_CTX_new()};
    BIO *file = BIO_new_file(path, "r");

    if (config != NULL) {
        require(OSSL_LIB_CTX_load_config(signer.library, config), "load the config");
        signer.provider = OSSL_PROVIDER_load(signer.library, "virtine");
    }
    signer.key = PEM_read_bio_PrivateKey_ex(file, NULL, NULL, NULL, signer.library, NULL);
    require(signer.key != NULL, "load the key");
    signer.digest = EVP_PKEY_is_a(signer.key, "ED25519") ? NULL : "SHA256";
    if (!messages)
        signer.context = begin(&signer, EVP_PKEY_sign_init);
    BIO_free(file);
    return signer;
}

static void sign(void *argument)
{
    struct signer *signer = argument;
    EVP_MD_CTX *message;

    signer->size = sizeof signer->signature;
    if (signer->context != NULL) {
        require(EVP_PKEY_sign(signer->context, signer->signature, &signer->size, input,
                              sizeof input) > 0,
                "sign");
        return;
    }
    message = EVP_MD_CTX_new();
    require(EVP_DigestSignInit_ex(message, NULL, signer->digest, signer->library, NULL, signer->key,
                                  NULL) > 0 &&
                EVP_DigestSign(message, signer->signature, &signer->size, input, sizeof input) > 0,
            "sign");
    EVP_MD_CTX_free(message);
}

static void verify(const struct signer *judge, const struct signer *signer)
{
    EVP_PKEY_CTX *context = judge->context != NULL ? begin(judge, EVP_PKEY_verify_init) : NULL;
    EVP_MD_CTX *message = EVP_MD_CTX_new();
    const unsigned char *signature = signer->signature;
    int result = 0;

    if (context != NULL)
        result = EVP_PKEY_verify(context, signature, signer->size, input, sizeof input);
    else if (EVP_DigestVerifyInit_ex(message, NULL, judge->digest, judge->library, NULL, judge->key,
                                     NULL) > 0)
        result = EVP_DigestVerify(message, signature, signer->size, input, sizeof input);
    require(result == 1, "verify the signature");
    EVP_PKEY_CTX_free(context);
    EVP_MD_CTX_free(message);
}

static void enter_and_leave(void *guest)
{
    bare_run(guest, 1);
}

static double polled_calls(OSSL_PROVIDER *provider)
{
    uint64_t count = 0;
    OSSL_PARAM params[] = {OSSL_PARAM_uint64("key-polled-crossings", &count), OSSL_PARAM_END};

    require(provider == NULL || OSSL_PROVIDER_get_params(provider, params), "read the counters");
    return (double)count;
}

static double repeat(void (*call)(void *), void *argument, double duration)
{
    double calls = 0, end = wall_ns() + duration;

    do {
        call(argument);
        calls++;
    } while (wall_ns() < end);
    return calls;
}

struct turn {
    double wall_ns, cpu_ns, polled;
};

static struct turn take_turn(void (*call)(void *), void *argument, OSSL_PROVIDER *provider)
{
    struct turn start, turn;
    double calls;

    repeat(call, argument, WARM_UP_NS);
    start = (struct turn){wall_ns(), cpu_ns(), polled_calls(provider)};
    calls = repeat(call, argument, TURN_NS);
    turn = (struct turn){(wall_ns() - start.wall_ns) / calls, (cpu_ns() - start.cpu_ns) / calls,
                         (polled_calls(provider) - start.polled) / calls};
    sleep_ns(PARKING_NS);
    return turn;
}

int main(int argc, char **argv)
{
    struct signer native, ours;
    struct bare_run *guest;

    require(argc == 6, "run without CONFIG KEY REFERENCE digest|message ROUNDS");
    native = open_signer(NULL, argv[2], strcmp(argv[4], "message") == 0);
    ours = open_signer(argv[1], argv[3], strcmp(argv[4], "message") == 0);
    guest = bare_run_open();
    for (long round = strtol(argv[5], NULL, 10); round > 0; round--) {
        struct turn turns[3] = {take_turn(sign, &native, NULL)};
        double before = core_round_trip_ns(), after;

        turns[1] = take_turn(sign, &ours, ours.provider);
        after = core_round_trip_ns();
        turns[2] = take_turn(enter_and_leave, guest, NULL);
        verify(&native, &ours);
        printf("%.0f %s", (before + after) / 2, core_distance_name(core_distance(before, after)));
        for (size_t i = 0; i < 3; i++)
            printf(" %.0f %.0f %.3f", turns[i].wall_ns, turns[i].cpu_ns, turns[i].polled);
        putchar('\n');
    }
    bare_run_close(guest);
    return 0;
}
