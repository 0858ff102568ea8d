/* OpenSSL blinds RSA with a random factor that it squares after each use and replaces after 32.
 * The factor is part of the key's state, so no such state may be used twice. An operation therefore
 * takes one out of `blinded`, and puts back the one that the guest returns. If there is none, it
 * starts from the state as loaded, and OpenSSL draws a new factor. The kernel empties `blinded` in
 * a forked child.
 */
#include "key.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MOST_BLINDED 64
#define BLINDED_BYTES (MOST_BLINDED * sizeof(void *))

#define TYPE_NAME(id, name) name,
const char *const key_type_names[KEY_TYPE_COUNT] = {KEY_TYPES(TYPE_NAME)};

struct key *key_new(const struct provider *provider, enum key_type type)
{
    struct key *key = malloc(sizeof *key);

    if (key != NULL)
        *key = (struct key){.references = 1, .provider = provider, .type = type};
    return key;
}

struct key *key_hold(struct key *key)
{
    key->references++;
    return key;
}

void key_release(struct key *key)
{
    if (key == NULL || --key->references > 0)
        return;
    if (key->blinded != NULL) {
        for (size_t i = 0; i < MOST_BLINDED; i++)
            free(key->blinded[i]);
        munmap((void *)key->blinded, BLINDED_BYTES);
    }
    free(key->as_loaded);
    EVP_PKEY_free(key->public_half);
    free(key);
}

bool key_set_state(struct key *key, const void *sealed, size_t size)
{
    void *page;

    key->as_loaded = malloc(sizeof *key->as_loaded + size);
    if (key->as_loaded == NULL)
        return false;
    key->as_loaded->size = size;
    memcpy(key->as_loaded->sealed, sealed, size);
    if (!key_type_is_rsa(key->type))
        return true;
    page = mmap(NULL, BLINDED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return false;
    key->blinded = page;
    return madvise(page, BLINDED_BYTES, MADV_WIPEONFORK) == 0;
}

/* The factor, its inverse and the Montgomery constants take up to a dozen moduli. */
static size_t blinded_room(const struct key *key)
{
    return key->as_loaded->size + 14 * (size_t)EVP_PKEY_get_size(key->public_half) + 1024;
}

static struct key_state *take_blinded(struct key *key)
{
    struct key_state *state = NULL;

    for (size_t i = 0; state == NULL && i < MOST_BLINDED; i++) {
        if (key->blinded[i] != NULL)
            state = atomic_exchange(&key->blinded[i], NULL);
    }
    if (state == NULL && (state = malloc(sizeof *state + blinded_room(key))) != NULL)
        memcpy(state, key->as_loaded, sizeof *state + key->as_loaded->size);
    return state;
}

static void put_blinded(struct key *key, struct key_state *state)
{
    for (size_t i = 0; state->size > 0 && i < MOST_BLINDED; i++) {
        struct key_state *none = NULL;

        if (atomic_compare_exchange_strong(&key->blinded[i], &none, state))
            return;
    }
    free(state);
}

static bool cross(const struct provider *provider, const struct key_job *job,
                  struct virtine_stream *state, size_t *output_size)
{
    struct virtine_route route = {.pool = provider->key_pool};
    struct virtine_stream output = {.out = job->output, .out_capacity = job->room};
    struct key_reply reply;

    key_use(&route, job->request, job->label, job->label_size, job->input, job->input_size, &output,
            &reply, state);
    if (route.error.status != VIRTINE_OK)
        return provider_raise_runtime(provider, &route.error);
    provider_raise_guest_errors(provider, &reply.errors);
    if (reply.succeeded)
        *output_size = output.out_size;
    return reply.succeeded;
}

bool key_run(struct key *key, const struct key_job *job, size_t *output_size)
{
    struct virtine_stream stream;
    struct key_state *state;
    bool done;

    if (key->as_loaded == NULL)
        return provider_raise(key->provider, REASON_KEY_REFUSED, "the key has no private half");
    if (key->blinded == NULL) {
        stream =
            (struct virtine_stream){.in = key->as_loaded->sealed, .in_size = key->as_loaded->size};
        return cross(key->provider, job, &stream, output_size);
    }
    state = take_blinded(key);
    if (state == NULL)
        return provider_raise(key->provider, REASON_NO_MEMORY, NULL);
    stream = (struct virtine_stream){.in = state->sealed,
                                     .in_size = state->size,
                                     .out = state->sealed,
                                     .out_capacity = blinded_room(key)};
    done = cross(key->provider, job, &stream, output_size);
    state->size = stream.out_size; /* 0 unless the guest returned a new state */
    put_blinded(key, state);
    return done;
}
