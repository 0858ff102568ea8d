#include "process.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancel_state;
static LIST_HEAD(, vt_fork_client) clients;

void vt_process_lock(void)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    holder_cancel_state = cancel_state;
}

void vt_process_unlock(void)
{
    int cancel_state = holder_cancel_state;

    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
}

static void enter_child(void)
{
    struct vt_fork_client *client;

    LIST_FOREACH(client, &clients, link)
    client->forget_parent(client);
    vt_process_unlock();
}

static int handlers_result;

/* dlclose() removes the handlers again. */
static void install_handlers(void)
{
    handlers_result = pthread_atfork(vt_process_lock, vt_process_unlock, enter_child);
}

bool vt_process_join(struct vt_fork_client *client, struct virtine_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, install_handlers);
    if (handlers_result != 0)
        return vt_fail(error, VIRTINE_NO_RESOURCES, "out of memory");
    vt_process_lock();
    LIST_INSERT_HEAD(&clients, client, link);
    vt_process_unlock();
    return true;
}

void vt_process_leave(struct vt_fork_client *client)
{
    vt_process_lock();
    LIST_REMOVE(client, link);
    vt_process_unlock();
}
