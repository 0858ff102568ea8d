/* Builds, inspects and prints calls. */
#include "differential.h"

#include <inttypes.h>
#include <openssl/ssl3.h>
#include <string.h>

struct param number_param(const char *key, uint64_t number)
{
    return (struct param){key, OSSL_PARAM_UNSIGNED_INTEGER, ONE_OF(4, 8), .number = number};
}

struct param bytes_param(const char *key, const uint8_t *bytes, size_t size)
{
    return (struct param){key,
                          OSSL_PARAM_OCTET_STRING,
                          size,
                          bytes ? OWN_BUFFER : NO_BUFFER,
                          .bytes = bytes,
                          .readable = size};
}

struct param pointer_param(const char *key)
{
    return (struct param){key, OSSL_PARAM_OCTET_PTR, ONE_OF(0, BLOCK), .bytes = some_bytes()};
}

size_t count_params(const struct call *call)
{
    size_t count = 0;
    while (count < MAX_PARAMS && call->params[count].key)
        count++;
    return count;
}

const struct param *find_param(const struct call *call, const char *key)
{
    for (size_t i = 0; i < count_params(call); i++)
        if (strcmp(call->params[i].key, key) == 0)
            return &call->params[i];
    return NULL;
}

void write_record_header(uint8_t *header, unsigned version, size_t length)
{
    const uint8_t fields[] = {SSL3_RT_APPLICATION_DATA, version >> 8, version, length >> 8, length};

    memcpy(header + EVP_AEAD_TLS1_AAD_LEN - sizeof(fields), fields, sizeof(fields));
}

static void describe_param(FILE *out, const struct param *param, bool with_value)
{
    static const char *const types[] = {
        [OSSL_PARAM_INTEGER] = "int",       [OSSL_PARAM_UNSIGNED_INTEGER] = "uint",
        [OSSL_PARAM_UTF8_STRING] = "text",  [OSSL_PARAM_OCTET_STRING] = "bytes",
        [OSSL_PARAM_OCTET_PTR] = "pointer",
    };
    fprintf(out, " %s:%s[%zd]", param->key, types[param->type], (ssize_t)param->size);
    if (param->place == NO_BUFFER)
        fputs("=NULL", out);
    else if (!with_value || param->place != OWN_BUFFER)
        return;
    else if (param->type <= OSSL_PARAM_UNSIGNED_INTEGER)
        fprintf(out, "=%" PRIu64, param->number);
    else if (param->type == OSSL_PARAM_UTF8_STRING)
        fprintf(out, "=%s", (const char *)param->bytes);
}

void describe(FILE *out, const struct call *call)
{
    static const char *const kinds[] = {"start", "init", "update", "EVP_Cipher",
                                        "final", "set",  "get"};
    static const char *const directions[] = {"", " decrypt", " encrypt"};
    static const char *const outputs[] = {"", " in-place", " out=NULL"};

    fputs(kinds[call->kind], out);
    if (call->kind == START || call->kind == INIT)
        fprintf(out, "%s%s%s", directions[call->direction + 1], call->key ? " key" : "",
                call->iv ? " iv" : "");
    if (call->kind == UPDATE || call->kind == ONE_SHOT)
        fprintf(out, " %zu%s", call->length, call->in ? "" : " in=NULL");
    fputs(outputs[call->output], out);
    for (size_t i = 0; i < count_params(call); i++)
        describe_param(out, &call->params[i], call->kind != GET);
}
