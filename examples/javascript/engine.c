#include "engine.h"

#include <stdio.h>

static duk_ret_t print(duk_context *engine)
{
    puts(duk_safe_to_string(engine, 0));
    return 0;
}

static duk_ret_t base64(duk_context *engine)
{
    duk_base64_encode(engine, 0);
    return 1;
}

duk_context *engine_start(void)
{
    static const duk_function_list_entry bindings[] = {
        {"print", print, 1},
        {"base64", base64, 1},
        {NULL, NULL, 0},
    };
    duk_context *engine = duk_create_heap_default();

    if (engine != NULL) {
        duk_push_global_object(engine);
        duk_put_function_list(engine, -1, bindings);
        duk_pop(engine);
    }
    return engine;
}

const char *engine_run(duk_context *engine, const char *script, int *threw)
{
    *threw = duk_peval_string(engine, script) != 0;
    return duk_safe_to_string(engine, -1);
}
