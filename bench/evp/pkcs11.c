/* A PKCS#11 token as a peer. It does AES-128-ECB only, since p11-kit 0.24 carries no other mode of
 * AES to its server. */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <p11-kit/pkcs11.h>

#include "peer.h"

#define AES_128_KEY_SIZE 16

struct token {
    CK_FUNCTION_LIST *functions;
    CK_SLOT_ID slot;
};

struct state {
    CK_FUNCTION_LIST *functions;
    CK_SESSION_HANDLE session;
};

static void check(CK_RV result, const char *what)
{
    if (result != CKR_OK)
        errx(EXIT_FAILURE, "%s failed with PKCS#11 error %#lx", what, result);
}

#define CALL(owner, function, ...) check((owner)->functions->function(__VA_ARGS__), #function)

static void *load(const char *name, const char *path)
{
    struct token *token = allocate(sizeof *token);
    CK_SLOT_ID slots[8];
    CK_ULONG count = sizeof slots / sizeof *slots;
    CK_C_GetFunctionList get_functions;
    void *module;

    if (path == NULL)
        errx(EXIT_FAILURE, "name a module, as in %s:PATH", name);
    if ((module = dlopen(path, RTLD_NOW)) == NULL ||
        (get_functions = (CK_C_GetFunctionList)dlsym(module, "C_GetFunctionList")) == NULL)
        errx(EXIT_FAILURE, "%s", dlerror());
    check(get_functions(&token->functions), "C_GetFunctionList");
    CALL(token, C_Initialize, &(CK_C_INITIALIZE_ARGS){.flags = CKF_OS_LOCKING_OK});
    CALL(token, C_GetSlotList, CK_TRUE, slots, &count);
    if (count == 0)
        errx(EXIT_FAILURE, "%s has no token", path);
    token->slot = slots[0];
    return token;
}

static void *open_state(void *peer, const struct job *job)
{
    const struct token *token = peer;
    struct state *state = allocate(sizeof *state);
    CK_MECHANISM mechanism = {.mechanism = CKM_AES_ECB};
    CK_ATTRIBUTE attributes[] = {
        {CKA_CLASS, &(CK_OBJECT_CLASS){CKO_SECRET_KEY}, sizeof(CK_OBJECT_CLASS)},
        {CKA_KEY_TYPE, &(CK_KEY_TYPE){CKK_AES}, sizeof(CK_KEY_TYPE)},
        {CKA_PRIVATE, &(CK_BBOOL){CK_FALSE}, sizeof(CK_BBOOL)}, /* so that it needs no PIN */
        {CKA_VALUE, (void *)bench_key, AES_128_KEY_SIZE},
    };
    CK_OBJECT_HANDLE key;

    if (strcasecmp(job->cipher, "AES-128-ECB") != 0 || job->pattern != STREAM || job->decrypt)
        errx(EXIT_FAILURE, "the PKCS#11 peer only encrypts a stream with AES-128-ECB");
    state->functions = token->functions;
    CALL(state, C_OpenSession, token->slot, CKF_SERIAL_SESSION, NULL, NULL, &state->session);
    CALL(state, C_CreateObject, state->session, attributes, sizeof attributes / sizeof *attributes,
         &key);
    CALL(state, C_EncryptInit, state->session, &mechanism, key);
    return state;
}

/* ECB keeps nothing between whole blocks. */
static void restart(struct session *session)
{
    (void)session;
}

static void run(struct session *session, uint64_t count)
{
    const struct state *state = session->state;

    for (; count > 0; count--, session->calls++) {
        CK_ULONG size = session->job->size;

        CALL(state, C_EncryptUpdate, state->session, session->output, size, session->output, &size);
        session->output_size = size;
    }
}

static void close_state(struct session *session)
{
    struct state *state = session->state;

    CALL(state, C_CloseSession, state->session);
    free(state);
}

const struct peer_kind pkcs11_kind = {
    .name = "pkcs11",
    .load = load,
    .open = open_state,
    .restart = restart,
    .run = run,
    .close = close_state,
};
