/* The process lock, and the list of pools that a fork must visit.
 *
 * The lock covers every descriptor and mapping while it is made or destroyed, and fork() takes it,
 * so a child sees each one either whole or not at all. It is never held while a guest runs, and
 * it is taken after any other lock of ours.
 */
#ifndef VT_PROCESS_H
#define VT_PROCESS_H

#include <sys/queue.h>

#include "error.h"

struct vt_fork_client {
    /* Runs in a new child, with the lock held. */
    void (*forget_parent)(struct vt_fork_client *client);
    LIST_ENTRY(vt_fork_client) link;
};

/* A thread cannot be cancelled while it holds the lock. */
void vt_process_lock(void);
void vt_process_unlock(void);

/* These two take the lock themselves. */
MUST_USE bool vt_process_join(struct vt_fork_client *client, struct virtine_error *error);
void vt_process_leave(struct vt_fork_client *client);

#endif
