/*
 * Follows as much of the reference's state as hazards.c needs. A refused call may have taken effect
 * in part, so it leaves the state that it names unknown.
 */
#include "differential.h"

/* The value that a number was surely set to, or -1. */
static int64_t value_set(const struct param *param, bool succeeded)
{
    return succeeded ? (int64_t)param->number : -1;
}

static void learn_from_params(struct pair *pair, const struct call *call, bool succeeded)
{
    struct knowledge *known = &pair->known;
    enum family family = pair->cipher->family;
    const struct param *param = NULL;

    if ((family & GENERIC) && (param = find_param(call, OSSL_CIPHER_PARAM_TLS_VERSION)))
        known->tls_version = value_set(param, succeeded);
    if (family == CFB1 && (param = find_param(call, OSSL_CIPHER_PARAM_USE_BITS))) {
        known->counts_bits = value_set(param, succeeded) > 0;
        known->maybe_counts_bits = value_set(param, succeeded) != 0;
    }
    if (family == STITCHED && (param = find_param(call, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_AAD))) {
        size_t in_header = succeeded ? param->bytes[11] << 8 | param->bytes[12] : 0;
        known->announced.length = !succeeded ? 0 : in_header > 0 ? in_header : param->size;
        known->announced.interleave = ask(pair, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_INTERLEAVE);
    }
    if ((param = find_param(call, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_MAX_SEND_FRAGMENT)))
        known->has_fragment_size = value_set(param, succeeded) > 0;
    if (find_param(call, OSSL_CIPHER_PARAM_TLS_MAC_SIZE))
        known->mac_is_current = false;
    if ((param = find_param(call, OSSL_CIPHER_PARAM_AEAD_TLS1_AAD)) &&
        (family == GCM || param->size == EVP_AEAD_TLS1_AAD_LEN)) {
        known->maybe_record_aad = true;
        known->record_aad_for = succeeded ? known->direction : UNSTATED;
    }
}

static void learn_from_init(struct pair *pair, const struct call *call, bool succeeded)
{
    struct knowledge *known = &pair->known;

    if (call->kind == START)
        *known = (struct knowledge){0};
    known->maybe_keyed |= call->key != NULL;
    known->direction =
        succeeded ? EVP_CIPHER_CTX_is_encrypting(pair->context[REFERENCE]) : UNSTATED;
    if (!succeeded)
        return;
    known->started = true;
    known->most_held = 0;
    known->surely_keyed |= call->key != NULL;
    if (call->key && pair->cipher->family == STITCHED)
        known->maybe_record_aad = false;
}

static void learn_from_data(struct pair *pair, const struct call *call,
                            const struct outcome *outcome)
{
    struct knowledge *known = &pair->known;
    bool updated = call->kind == UPDATE && outcome->succeeded;

    /* CFB1 would take a count of bits for the MAC's offset in bytes. */
    known->mac_is_current = !known->maybe_counts_bits && updated && call->length > 0 &&
                            known->tls_version > 0 && known->direction == DECRYPT;
    if (call->length > 0 && known->surely_keyed)
        known->maybe_record_aad = false;
    if (call->in && call->output == NO_OUTPUT)
        known->aad_total += call->length;

    if (call->kind == FINAL && outcome->succeeded)
        known->most_held = 0;
    else if (updated && known->tls_version < 0)
        known->most_held = BLOCK;
    else if (updated && known->tls_version == 0 && call->output != NO_OUTPUT)
        known->most_held += call->length - outcome->written;
}

static void learn_room(struct knowledge *known, const struct call *call, bool succeeded)
{
    known->room_for = known->announced;
    if (!succeeded ||
        find_param(call, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_AAD_PACKLEN)->place != OWN_BUFFER)
        known->room_for.length = 0;
}

void learn(struct pair *pair, const struct call *call, const struct outcome *outcome)
{
    if (call->kind == START || call->kind == INIT)
        learn_from_init(pair, call, outcome->succeeded);
    if (call->kind == UPDATE || call->kind == ONE_SHOT || call->kind == FINAL)
        learn_from_data(pair, call, outcome);
    else if (call->kind != GET)
        learn_from_params(pair, call, outcome->succeeded);
    else if (find_param(call, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_AAD_PACKLEN))
        learn_room(&pair->known, call, outcome->succeeded);
}
