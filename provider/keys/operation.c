#include "operation.h"

#include <stdlib.h>
#include <string.h>

#include <openssl/params.h>
#include <openssl/rsa.h>

#define BIT(number) (UINT32_C(1) << (number))

static const char *const number_names[] = {KEY_NUMBERS(KEY_SETTING_NAME)};
static const char *const text_names[] = {KEY_TEXTS(KEY_SETTING_NAME)};
static const OSSL_PARAM no_params[] = {OSSL_PARAM_END};

static void free_twin(struct operation *operation)
{
    if (operation->message == NULL)
        EVP_PKEY_CTX_free(operation->twin);
    EVP_MD_CTX_free(operation->message);
    EVP_MD_CTX_free(operation->hash);
    free(operation->label);
}

void *operation_new(void *provider, const char *properties)
{
    struct operation *operation = calloc(1, sizeof *operation);

    if (operation == NULL ||
        (properties != NULL && (operation->properties = strdup(properties)) == NULL)) {
        free(operation);
        (void)provider_raise(provider, REASON_NO_MEMORY, NULL);
        return NULL;
    }
    operation->provider = provider;
    return operation;
}

void operation_free(void *ctx)
{
    struct operation *operation = ctx;

    free_twin(operation);
    key_release(operation->key);
    free(operation->properties);
    free(operation);
}

static bool copy_digest(EVP_MD_CTX **to, const EVP_MD_CTX *from)
{
    return from == NULL || ((*to = EVP_MD_CTX_new()) != NULL && EVP_MD_CTX_copy_ex(*to, from));
}

static bool set_label(struct operation *operation, const void *label, size_t size)
{
    void *copy = malloc(size + 1);

    if (copy == NULL)
        return provider_raise(operation->provider, REASON_NO_MEMORY, NULL);
    if (size > 0)
        memcpy(copy, label, size);
    free(operation->label);
    operation->label = copy;
    operation->label_size = size;
    return true;
}

void *operation_duplicate(void *ctx)
{
    const struct operation *from = ctx;
    struct operation *to = operation_new((void *)from->provider, from->properties);

    if (to == NULL || from->key == NULL)
        return to;
    to->key = key_hold(from->key);
    to->request = from->request;
    to->request_is_stale = from->request_is_stale;
    if (copy_digest(&to->message, from->message) && copy_digest(&to->hash, from->hash) &&
        (from->label == NULL || set_label(to, from->label, from->label_size)) && from->twin != NULL)
        to->twin = to->message != NULL ? EVP_MD_CTX_get_pkey_ctx(to->message)
                                       : EVP_PKEY_CTX_dup(from->twin);
    if (to->twin != NULL)
        return to;
    operation_free(to);
    return NULL;
}

void operation_reset(struct operation *operation, struct key *key)
{
    struct key *earlier = operation->key;

    free_twin(operation);
    *operation = (struct operation){
        .provider = operation->provider,
        .properties = operation->properties,
        .key = key_hold(key),
    };
    key_release(earlier);
}

bool operation_begin(struct operation *operation, struct key *key,
                     int (*begin)(EVP_PKEY_CTX *, const OSSL_PARAM[]), const OSSL_PARAM params[])
{
    operation_reset(operation, key);
    operation->twin = EVP_PKEY_CTX_new_from_pkey(provider_library(operation->provider),
                                                 key->public_half, operation->properties);
    return operation->twin != NULL && begin(operation->twin, params) > 0 &&
           operation_note(operation, params);
}

/* Parameters */

int operation_get_params(void *ctx, OSSL_PARAM params[])
{
    const struct operation *operation = ctx;

    return operation->twin != NULL && EVP_PKEY_CTX_get_params(operation->twin, params) > 0;
}

int operation_set_params(void *ctx, const OSSL_PARAM params[])
{
    struct operation *operation = ctx;

    /* Even a call that fails may change some. */
    operation->request_is_stale = true;
    return operation->twin != NULL && EVP_PKEY_CTX_set_params(operation->twin, params) > 0 &&
           operation_note(operation, params);
}

static const OSSL_PARAM *list_params(const struct operation *operation,
                                     const OSSL_PARAM *(*list)(const EVP_PKEY_CTX *))
{
    const OSSL_PARAM *params =
        operation != NULL && operation->twin != NULL ? list(operation->twin) : NULL;

    return params != NULL ? params : no_params;
}

const OSSL_PARAM *operation_gettable_params(void *ctx, void *provctx)
{
    (void)provctx;
    return list_params(ctx, EVP_PKEY_CTX_gettable_params);
}

const OSSL_PARAM *operation_settable_params(void *ctx, void *provctx)
{
    (void)provctx;
    return list_params(ctx, EVP_PKEY_CTX_settable_params);
}

/* RSA and ECDSA tell their settings, defaults included. The others must be watched. */
static bool twin_tells_settings(const struct operation *operation)
{
    return key_type_is_rsa(operation->key->type) || operation->key->type == KEY_EC;
}

static bool note_param(struct operation *operation, const OSSL_PARAM *param)
{
    struct key_request *request = &operation->request;
    char *instance = request->texts[KEY_INSTANCE];

    if (strcmp(param->key, KEY_SIGNATURE_LABEL) == 0)
        return set_label(operation, param->data, param->data_size);
    if (strcmp(param->key, text_names[KEY_INSTANCE]) == 0)
        return OSSL_PARAM_get_utf8_string(param, &instance, KEY_TEXT_BYTES);
    for (unsigned i = 0; i < KEY_NUMBER_COUNT; i++) {
        if (strcmp(param->key, number_names[i]) == 0) {
            request->given |= BIT(i);
            return OSSL_PARAM_get_int(param, &request->numbers[i]);
        }
    }
    return provider_raise(operation->provider, REASON_KEY_REFUSED,
                          "the parameter \"%s\" is not supported", param->key);
}

bool operation_note(struct operation *operation, const OSSL_PARAM params[])
{
    operation->request_is_stale = true;
    if (params == NULL || twin_tells_settings(operation))
        return true;
    for (; params->key != NULL; params++) {
        if (OSSL_PARAM_locate_const(operation_settable_params(operation, NULL), params->key) !=
                NULL &&
            !note_param(operation, params))
            return false;
    }
    return true;
}

static bool ask_twin(struct operation *operation, enum key_operation kind)
{
    OSSL_PARAM params[KEY_NUMBER_COUNT + KEY_TEXT_COUNT + 2], *param = params;
    struct key_request *request = &operation->request;
    void *label = NULL;

    *request = (struct key_request){0};
    for (unsigned i = 0; i < KEY_NUMBER_COUNT; i++)
        *param++ = (OSSL_PARAM)OSSL_PARAM_int(number_names[i], &request->numbers[i]);
    for (unsigned i = 0; i < KEY_TEXT_COUNT; i++)
        *param++ = (OSSL_PARAM)OSSL_PARAM_utf8_string(text_names[i], request->texts[i],
                                                      KEY_TEXT_BYTES - 1);
    param[0] = (OSSL_PARAM)OSSL_PARAM_octet_ptr(KEY_DECRYPTION_LABEL, (void *)&label, 0);
    param[1] = no_params[0];
    if (!operation_get_params(operation, params))
        return false;

    for (unsigned i = 0; i < KEY_NUMBER_COUNT; i++)
        request->given |= params[i].return_size != OSSL_PARAM_UNMODIFIED ? BIT(i) : 0;
    if (kind == KEY_DECRYPT) {
        /* A libcrypto that knows nothing of implicit rejection expects an error instead. */
        request->given |= BIT(KEY_IMPLICIT_REJECTION);
        return set_label(operation, label, label != NULL ? param->return_size : 0);
    }
    /* It tells these two for any padding, but takes them only for PSS. */
    if (request->numbers[KEY_PAD_MODE] != RSA_PKCS1_PSS_PADDING) {
        request->given &= ~BIT(KEY_SALT_LENGTH);
        request->texts[KEY_MGF1_DIGEST][0] = '\0';
    }
    return true;
}

bool operation_run(struct operation *operation, enum key_operation kind, void *output,
                   size_t *output_size, size_t room, const void *input, size_t input_size)
{
    size_t most = (size_t)EVP_PKEY_get_size(operation->key->public_half);

    if (operation->request_is_stale && twin_tells_settings(operation) && !ask_twin(operation, kind))
        return false;
    operation->request_is_stale = false;
    operation->request.operation = kind;
    return key_run(operation->key,
                   &(struct key_job){
                       .request = &operation->request,
                       .label = operation->label_size > 0 ? operation->label : NULL,
                       .label_size = operation->label_size,
                       .input = input,
                       .input_size = input_size,
                       .output = output,
                       .room = room < most ? room : most,
                   },
                   output_size);
}
