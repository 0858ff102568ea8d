#include "library.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void library_fail(const struct library *library, const char *what)
{
    library->ERR_print_errors_fp(stderr);
    errx(EXIT_FAILURE, "%s failed, with %s", what, library->properties);
}

static void *find(void *handle, const char *name)
{
    void *function = dlsym(handle, name);

    if (function == NULL)
        errx(EXIT_FAILURE, "%s", dlerror());
    return function;
}

static struct library *load(const char *path, const char *properties)
{
    struct library *library = allocate(sizeof *library);
    /* Another libcrypto must call its own functions, not those of the one that we link to. */
    void *handle = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);

    if (handle == NULL)
        errx(EXIT_FAILURE, "%s", dlerror());
#define FIND(name) library->name = (__typeof__(name) *)find(handle, #name);
    LIBRARY_FUNCTIONS(FIND)
    library->properties = properties;
    if (!library->OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) ||
        (library->context = library->OSSL_LIB_CTX_new()) == NULL)
        library_fail(library, "starting OpenSSL");
    return library;
}

void *library_load_native(const char *name, const char *path)
{
    (void)name;
    return load(path, "provider=default");
}

void *library_load_virtine(const char *crossing, const char *path)
{
    struct library *library = load(NULL, "provider=virtine");
    char *module = realpath(path != NULL ? path : BUILT_MODULE, NULL);
    int config = memfd_create("config", MFD_CLOEXEC);
    char config_path[32];

    if (module == NULL)
        err(EXIT_FAILURE, "%s", path != NULL ? path : BUILT_MODULE);
    if (dprintf(config, ".include \"%s\"\n[virtine_sect]\nmodule = \"%s\"\ncrossing = %s\n",
                SHIPPED_CONFIG, module, crossing) < 0)
        err(EXIT_FAILURE, "writing a config");
    snprintf(config_path, sizeof config_path, "/proc/self/fd/%d", config);
    if (!OSSL_LIB_CTX_load_config(library->context, config_path) ||
        (library->provider = OSSL_PROVIDER_load(library->context, "virtine")) == NULL)
        library_fail(library, "loading the provider");
    close(config);
    free(module);
    return library;
}

struct crossings library_crossings(void *peer)
{
    const struct library *library = peer;
    struct crossings crossings = {0};
    OSSL_PARAM params[] = {
        OSSL_PARAM_uint64("direct-crossings", &crossings.direct),
        OSSL_PARAM_uint64("polled-crossings", &crossings.polled),
        OSSL_PARAM_END,
    };

    if (!OSSL_PROVIDER_get_params(library->provider, params))
        library_fail(library, "reading the counters");
    return crossings;
}
