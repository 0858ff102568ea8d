#include "random.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/provider.h>

#define MOST_FUNCTIONS 32
#define MOST_PARAMS 32

enum generator {
    DRBG,
    SEED,
    GENERATORS
};

struct stand_in_random {
    OSSL_LIB_CTX *library;
    OSSL_PROVIDER *source;
    OSSL_FUNC_rand_newctx_fn *new_context[GENERATORS];
    OSSL_DISPATCH functions[GENERATORS][MOST_FUNCTIONS + 1];
    OSSL_ALGORITHM algorithms[GENERATORS + 1];
};

/* The one function that needs the source's own provider context in place of ours. */
static void *new_context(enum generator generator, struct provider *provider, void *parent,
                         const OSSL_DISPATCH *parent_calls)
{
    const struct stand_in_random *random = provider->random;

    return random->new_context[generator](OSSL_PROVIDER_get0_provider_ctx(random->source), parent,
                                          parent_calls);
}

static void *new_drbg(void *provider, void *parent, const OSSL_DISPATCH *parent_calls)
{
    return new_context(DRBG, provider, parent, parent_calls);
}

static void *new_seed(void *provider, void *parent, const OSSL_DISPATCH *parent_calls)
{
    return new_context(SEED, provider, parent, parent_calls);
}

/* The same for every instance, since all use one libcrypto. */
static OSSL_FUNC_rand_instantiate_fn *_Atomic instantiate_source;

/* OpenSSL 4.0 tells a generator to take its cipher from the provider that offers it, by name. The
 * source's library context does not have this one. */
static int instantiate_drbg(void *drbg, unsigned strength, int prediction_resistance,
                            const unsigned char *personal, size_t personal_size,
                            const OSSL_PARAM params[])
{
    OSSL_PARAM kept[MOST_PARAMS + 1] = {0};

    for (size_t count = 0; params != NULL && params->key != NULL; params++) {
        if (count == MOST_PARAMS)
            return 0;
        if (strcmp(params->key, OSSL_PROV_PARAM_CORE_PROV_NAME) != 0)
            kept[count++] = *params;
    }
    return instantiate_source(drbg, strength, prediction_resistance, personal, personal_size, kept);
}

static bool borrow(struct stand_in_random *random, enum generator generator, const char *name,
                   OSSL_FUNC_rand_newctx_fn *ours)
{
    OSSL_DISPATCH *functions = random->functions[generator];
    int no_cache;
    const OSSL_ALGORITHM *algorithm =
        OSSL_PROVIDER_query_operation(random->source, OSSL_OP_RAND, &no_cache);

    while (algorithm != NULL && algorithm->algorithm_names != NULL &&
           strcmp(algorithm->algorithm_names, name) != 0)
        algorithm++;
    if (algorithm == NULL || algorithm->algorithm_names == NULL)
        return false;
    for (size_t i = 0; algorithm->implementation[i].function_id != 0; i++) {
        if (i == MOST_FUNCTIONS)
            return false;
        functions[i] = algorithm->implementation[i];
        if (functions[i].function_id == OSSL_FUNC_RAND_NEWCTX) {
            random->new_context[generator] = OSSL_FUNC_rand_newctx(&functions[i]);
            functions[i].function = (void (*)(void))ours;
        } else if (functions[i].function_id == OSSL_FUNC_RAND_INSTANTIATE && generator == DRBG) {
            instantiate_source = OSSL_FUNC_rand_instantiate(&functions[i]);
            functions[i].function = (void (*)(void))instantiate_drbg;
        }
    }
    random->algorithms[generator] = (OSSL_ALGORITHM){name, PROVIDER_PROPERTIES, functions, NULL};
    return true;
}

static void free_random(struct stand_in_random *random)
{
    if (random == NULL)
        return;
    if (random->source != NULL)
        OSSL_PROVIDER_unload(random->source);
    OSSL_LIB_CTX_free(random->library);
    free(random);
}

static struct stand_in_random *make_random(void)
{
    struct stand_in_random *random = calloc(1, sizeof *random);

    if (random != NULL && (random->library = OSSL_LIB_CTX_new()) != NULL &&
        (random->source = OSSL_PROVIDER_load(random->library, "default")) != NULL &&
        borrow(random, DRBG, "CTR-DRBG", new_drbg) && borrow(random, SEED, "SEED-SRC", new_seed))
        return random;
    free_random(random);
    return NULL;
}

const OSSL_ALGORITHM *random_algorithms(struct provider *provider)
{
    OSSL_LIB_CTX *library = provider_library(provider);
    struct stand_in_random *random = provider->random, *none = NULL;

    /* The base provider has only a seed source, and those who load it choose their generator. */
    if (OSSL_PROVIDER_available(library, "default") || OSSL_PROVIDER_available(library, "fips") ||
        OSSL_PROVIDER_available(library, "base"))
        return NULL;
    if (random == NULL) {
        random = make_random();
        if (!atomic_compare_exchange_strong(&provider->random, &none, random)) {
            free_random(random);
            random = none;
        }
    }
    return random != NULL ? random->algorithms : NULL;
}

void random_teardown(struct provider *provider)
{
    free_random(provider->random);
}
