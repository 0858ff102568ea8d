/* Gives any text to each setting of the provider. */
#include <sys/auxv.h>

#include <openssl/params.h>

#include "fuzz.h"
#include "host-runtime/cpus.h"
#include "provider/settings.h"

static const char *const keys[] = {"crossing", "poll_cpus", "exempt_programs"};
static const char *key;
static char *text;

static int get_core_params(const OSSL_CORE_HANDLE *handle, OSSL_PARAM params[])
{
    OSSL_PARAM *param = OSSL_PARAM_locate(params, key);

    return (void)handle, param == NULL || OSSL_PARAM_set_utf8_ptr(param, text);
}

/* An accepted list has only what a list is made of, and its first number is in the set. */
static void check_cpus(const char *list)
{
    struct virtine_error error;
    cpu_set_t cpus;

    if (vt_cpus_parse(list, &cpus, &error)) {
        require(list[strspn(list, "0123456789,- \t\r\n")] == '\0');
        require(CPU_ISSET(strtoul(list, NULL, 10), &cpus));
    } else {
        require_message(&error);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct provider provider = {.get_core_params = get_core_params};
    const char *program = basename((const char *)getauxval(AT_EXECFN));
    struct input input = {data, size};
    struct virtine_config config = {0};
    struct virtine_error error;

    key = keys[take_below(&input, COUNT(keys))];
    text = (char *)filled(input.left + 1, '\0');
    if (input.left > 0)
        memcpy(text, input.next, input.left);

    if (settings_exempt_this_program(&provider))
        require(strcmp(key, "exempt_programs") == 0 && strstr(text, program) != NULL);
    if (!settings_read(&provider, &config, &error))
        require(error.status == VIRTINE_BAD_CALL && strstr(error.message, key) != NULL);
    else if (config.poll_cpus != NULL)
        check_cpus(config.poll_cpus);
    else
        require(config.crossing == VIRTINE_AUTO ||
                strcasestr(text, config.crossing == VIRTINE_DIRECT ? "direct" : "polled") != NULL);
    free(text);
    return 0;
}
