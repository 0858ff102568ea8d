/*
 * Makes one call on one side. What the call may read ends at an unreadable page, and what it may
 * write lies between canaries.
 */
#include "differential.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    MARGIN = 64,
    DATA_AREA = MAX_LENGTH + PAGE,
};

static struct areas {
    uint8_t *input, *output, *params[MAX_PARAMS];
} areas[SIDES];

static uint8_t *map_before_guard(size_t size)
{
    uint8_t *area = mmap(NULL, size + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED || mprotect(area, size, PROT_READ | PROT_WRITE) != 0)
        abort();
    return area;
}

__attribute__((constructor)) static void map_areas(void)
{
    for (struct areas *side = areas; side < areas + SIDES; side++) {
        side->input = map_before_guard(DATA_AREA);
        side->output = map_before_guard(DATA_AREA);
        for (size_t i = 0; i < MAX_PARAMS; i++)
            side->params[i] = map_before_guard(PAGE);
    }
}

static uint8_t *copy_to_end(uint8_t *area, size_t area_size, const void *bytes, size_t size)
{
    return memcpy(area + area_size - size, bytes, size);
}

static struct span place_value(uint8_t *area, const struct param *param)
{
    const unsigned __int128 wide = param->number;
    struct span value = {param->bytes, param->readable};

    if (param->type <= OSSL_PARAM_UNSIGNED_INTEGER)
        value = (struct span){(const uint8_t *)&wide, param->size};
    else if (param->type == OSSL_PARAM_OCTET_PTR)
        value = (struct span){(const uint8_t *)&param->bytes, sizeof(param->bytes)};
    return (struct span){copy_to_end(area, PAGE, value.bytes, value.size), value.size};
}

/* A size of 0 can stand for the length of the IV. */
static struct span place_canary(uint8_t *area, const struct param *param, const uint8_t *canary)
{
    size_t size = param->size + MAX_IV + MARGIN;
    return (struct span){memcpy(area, canary, size), size};
}

static void place_params(const struct areas *side, const struct call *call, const uint8_t *canary,
                         OSSL_PARAM *params, struct outcome *outcome)
{
    for (size_t i = 0; i < count_params(call); i++) {
        const struct param *param = &call->params[i];
        const uint8_t *data = NULL;

        if (param->place == CALL_INPUT) {
            data = outcome->input.bytes;
        } else if (param->place == CALL_OUTPUT) {
            data = outcome->out;
        } else if (param->place == OWN_BUFFER) {
            outcome->params[i].buffer = call->kind == GET
                                            ? place_canary(side->params[i], param, canary)
                                            : place_value(side->params[i], param);
            data = outcome->params[i].buffer.bytes;
        }
        params[i] =
            (OSSL_PARAM){param->key, param->type, (void *)data, param->size, OSSL_PARAM_UNMODIFIED};
    }
}

/* The sides return different addresses, so these give way to what they point at. */
static void collect_params(const struct pair *pair, const struct call *call, const uint8_t *canary,
                           const OSSL_PARAM *params, struct outcome *outcome)
{
    for (size_t i = 0; i < count_params(call); i++) {
        const OSSL_PARAM *param = &params[i];
        const uint8_t *address = NULL;

        outcome->params[i].return_size = param->return_size;
        if (call->kind != GET || param->data_type != OSSL_PARAM_OCTET_PTR || !param->data ||
            memcmp(param->data, canary, sizeof(address)) == 0)
            continue;
        memcpy((void *)&address, param->data, sizeof(address));
        memset(param->data, 0, sizeof(address));
        outcome->params[i].pointer = address ? SET_TO_MEMORY : SET_TO_NULL;
        if (address &&
            (pair->known.mac_is_current || strcmp(param->key, OSSL_CIPHER_PARAM_TLS_MAC) != 0))
            outcome->params[i].pointee = (struct span){address, param->return_size};
    }
}

static const uint8_t *place_data(const struct areas *side, const struct pair *pair,
                                 const struct call *call, const uint8_t *canary,
                                 struct outcome *outcome)
{
    size_t in_size = pair->known.counts_bits ? (call->length + 7) / 8 : call->length;
    size_t misalignment = canary[0] % 2 ? canary[1] % MARGIN : 0;
    size_t size = 2 * MARGIN + call->length + MAX_GROWTH;
    uint8_t *out = side->output + MARGIN + misalignment;

    outcome->around_output = (struct span){memcpy(side->output, canary, size), size};
    outcome->out = call->output == NO_OUTPUT ? NULL : out;
    if (!call->in)
        return NULL;
    if (call->output == IN_PLACE)
        return memcpy(out, call->in, in_size);
    outcome->input = (struct span){copy_to_end(side->input, DATA_AREA, call->in, in_size), in_size};
    return outcome->input.bytes;
}

static int invoke(EVP_CIPHER_CTX *context, const EVP_CIPHER *cipher, const struct call *call,
                  const uint8_t *in, OSSL_PARAM *params, struct outcome *outcome)
{
    uint8_t *out = (uint8_t *)outcome->out;

    switch (call->kind) {
    case START:
    case INIT:
        return EVP_CipherInit_ex2(context, call->kind == START ? cipher : NULL, call->key, call->iv,
                                  call->direction, params->key ? params : NULL);
    case UPDATE:
        return EVP_CipherUpdate(context, out, &outcome->written, in, (int)call->length);
    case ONE_SHOT:
        return outcome->written = EVP_Cipher(context, out, in, call->length);
    case FINAL:
        return EVP_CipherFinal_ex(context, out, &outcome->written);
    case SET:
        return EVP_CIPHER_CTX_set_params(context, params);
    case GET:
        return EVP_CIPHER_CTX_get_params(context, params);
    }
    abort();
}

void perform(const struct pair *pair, enum side side, const struct call *call,
             const uint8_t *canary, struct outcome *outcome)
{
    OSSL_PARAM params[MAX_PARAMS + 1] = {0};
    const uint8_t *in = NULL;

    *outcome = (struct outcome){0};
    if (call->in || call->kind == UPDATE || call->kind == ONE_SHOT || call->kind == FINAL)
        in = place_data(&areas[side], pair, call, canary, outcome);
    place_params(&areas[side], call, canary, params, outcome);

    outcome->returned =
        invoke(pair->context[side], pair->cipher->of[side], call, in, params, outcome);

    outcome->succeeded = outcome->returned >= (call->kind == ONE_SHOT ? 0 : 1);
    collect_params(pair, call, canary, params, outcome);
    collect_errors(outcome);
}

void collect_errors(struct outcome *outcome)
{
    for (size_t i = 0; i < MAX_ERRORS; i++)
        if (!(outcome->errors[i] = ERR_get_error()))
            break;
}

EVP_CIPHER_CTX *copy_of(const EVP_CIPHER_CTX *context)
{
    EVP_CIPHER_CTX *copy = EVP_CIPHER_CTX_new();

    if (copy && EVP_CIPHER_CTX_copy(copy, context))
        return copy;
    EVP_CIPHER_CTX_free(copy);
    return NULL;
}
