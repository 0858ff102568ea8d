#include "peer.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../bare_run.h"

/* XTS refuses a key whose halves are equal. */
const unsigned char bench_key[KEY_SIZE] =
    "The key of every benchmark; it guards nothing, so it is public.";

static void *load_nothing(const char *name, const char *path)
{
    if (path != NULL)
        errx(EXIT_FAILURE, "the peer %s takes no path", name);
    return NULL;
}

static void *open_guest(void *peer, const struct job *job)
{
    (void)peer, (void)job;
    return bare_run_open();
}

static void restart_guest(struct session *session)
{
    (void)session;
}

static void run_guest(struct session *session, uint64_t count)
{
    bare_run(session->state, count);
    session->calls += count;
}

static void close_guest(struct session *session)
{
    bare_run_close(session->state);
}

static const struct peer_kind kvm_run_kind = {
    .name = "kvm-run",
    .no_output = true,
    .load = load_nothing,
    .open = open_guest,
    .restart = restart_guest,
    .run = run_guest,
    .close = close_guest,
};

struct peer peer_load(const char *label)
{
    static const struct peer_kind *const kinds[] = {
        &native_kind, &auto_kind, &direct_kind, &polled_kind, &pkcs11_kind, &kvm_run_kind, NULL,
    };
    const size_t length = strcspn(label, ":");
    const char *path = label[length] == ':' ? label + length + 1 : NULL;

    for (const struct peer_kind *const *kind = kinds; *kind != NULL; kind++) {
        if (strlen((*kind)->name) == length && strncmp((*kind)->name, label, length) == 0)
            return (struct peer){label, *kind, (*kind)->load((*kind)->name, path)};
    }
    errx(EXIT_FAILURE, "there is no peer '%s'; see --help", label);
}

struct session *session_open(const struct peer *peer, const struct job *job)
{
    struct session *session = allocate(sizeof *session);

    session->peer = peer;
    session->job = job;
    session->output = allocate(job->size + OUTPUT_SLACK);
    session->state = peer->kind->open(peer->state, job);
    session_restart(session);
    return session;
}

void session_restart(struct session *session)
{
    session->calls = 0;
    memcpy(session->output, session->job->input, session->job->size + OUTPUT_SLACK);
    memcpy(session->tag, session->job->tag, TAG_SIZE);
    session->peer->kind->restart(session);
}

void session_close(struct session *session)
{
    session->peer->kind->close(session);
    free(session->output);
    free(session);
}

void session_check(const struct session *session, struct session *judge)
{
    if (session->peer == judge->peer || session->peer->kind->no_output)
        return;
    session_restart(judge);
    session_run(judge, session->calls);
    if (session->output_size != judge->output_size ||
        memcmp(session->output, judge->output, judge->output_size) != 0 ||
        memcmp(session->tag, judge->tag, TAG_SIZE) != 0)
        errx(EXIT_FAILURE, "%s and %s disagree on %s of %zu bytes", session->peer->label,
             judge->peer->label, session->job->cipher, session->job->size);
}
