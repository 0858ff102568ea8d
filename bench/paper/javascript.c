/* Base64 in JavaScript, from a new native engine and from a snapshot (the paper's section 6.5).
 * The encoder is written in JavaScript. Natively it is compiled for each call, with the engine;
 * in the virtine, either for each call or once before the snapshot. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <virtine.h>

#include "../../examples/javascript/engine.h"
#include "measure.h"

#define ENCODER                                                                                    \
    "function encode(text) {"                                                                      \
    "  var digits = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';"           \
    "  var out = '';"                                                                              \
    "  for (var i = 0; i < text.length; i += 3) {"                                                 \
    "    var n = text.charCodeAt(i) << 16 | text.charCodeAt(i + 1) << 8 | text.charCodeAt(i + 2);" \
    "    out += digits[n >> 18] + digits[n >> 12 & 63] + digits[n >> 6 & 63] + digits[n & 63];"    \
    "  }"                                                                                          \
    "  return out;"                                                                                \
    "}"
#define CALL "encode('Each call runs in a new virtine. ')"

static const char expected[] = "RWFjaCBjYWxsIHJ1bnMgaW4gYSBuZXcgdmlydGluZS4g";

/* Duktape seeds Math.random() from the clock. */
static const struct virtine_config policy = {.hypercalls = VIRTINE_ALLOW(VIRTINE_HC_TIME)};

static duk_context *snapshot_engine;

virtine_setup static void start(void)
{
    int threw;

    snapshot_engine = engine_start();
    engine_run(snapshot_engine, ENCODER, &threw);
}

virtine_config(policy) virtine_returns_string(256) static char *evaluate(const char *script)
{
    int threw;

    return (char *)engine_run(snapshot_engine, script, &threw);
}

static void check(const char *value)
{
    if (strcmp(value, expected) != 0)
        errx(1, "the script gave %s, not %s", value, expected);
}

static void run_natively(void)
{
    duk_context *engine = engine_start();
    int threw;

    check(engine_run(engine, ENCODER CALL, &threw));
    duk_destroy_heap(engine);
}

static void run_isolated(const char *script)
{
    char *value = evaluate(script);

    check(value);
    free(value);
}

static void compile_and_call(void)
{
    run_isolated(ENCODER CALL);
}

static void only_call(void)
{
    run_isolated(CALL);
}

int main(void)
{
    double times[4];

    measure((operation *[]){run_bare, run_natively, compile_and_call, only_call}, 4, times);
    print_row("JavaScript, new native engine", times[1], 0, "", "paper: 419 us");
    print_row("JavaScript, from the snapshot", times[2], times[2] / times[1], "native",
              "paper: 137 us, 0.33 x");
    print_row("  less one KVM_RUN", times[2] - times[0], (times[2] - times[0]) / times[1], "native",
              "target: at most 0.33 x");
    print_row("  with the encoder in the snapshot", times[3], times[3] / times[1], "native", "");
    print_row("  less one KVM_RUN", times[3] - times[0], (times[3] - times[0]) / times[1], "native",
              "");
    return 0;
}
