/* The implementations that are timed against each other. Any failure ends the program. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <stdint.h>

#include "job.h"

#define KEY_SIZE 64 /* the longest; a cipher takes as much as it needs */
extern const unsigned char bench_key[KEY_SIZE];

/* One thread's use of a peer. After session_restart(), the same number of calls leaves the same
 * output and tag whatever the peer. Where it can, each call works on the output of the last. */
struct session {
    const struct peer *peer;
    const struct job *job;
    void *state;
    uint64_t calls;
    unsigned char *output;
    size_t output_size;
    unsigned char tag[TAG_SIZE];
};

struct crossings {
    uint64_t direct, polled;
};

struct peer_kind {
    const char *name;
    bool native;    /* can be the judge of other peers' output */
    bool no_output; /* runs no cipher */
    void *(*load)(const char *name, const char *path);
    void *(*open)(void *peer, const struct job *job);
    void (*restart)(struct session *session);
    void (*run)(struct session *session, uint64_t count);
    void (*close)(struct session *session);
    struct crossings (*crossings)(void *peer); /* only the provider has this */
};

extern const struct peer_kind native_kind, auto_kind, direct_kind, polled_kind, pkcs11_kind;

struct peer {
    const char *label;
    const struct peer_kind *kind;
    void *state;
};

/* `label` is KIND or KIND:PATH. A peer stays loaded until the program ends. */
struct peer peer_load(const char *label);

struct session *session_open(const struct peer *peer, const struct job *job);
void session_restart(struct session *session);
void session_close(struct session *session);

static inline void session_run(struct session *session, uint64_t count)
{
    session->peer->kind->run(session, count);
}

/* Repeats the session's calls on `judge`, and ends the program unless the results are equal. */
void session_check(const struct session *session, struct session *judge);

#endif
