#include "pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pages.h"

#define MIB ((size_t)1 << 20)
#define MOST_HEAP (16384 * MIB)
#define MOST_STACK (128 * MIB)

#define MOST_VIRTINES 64
#define MOST_WIDE_VIRTINES 8
#define MOST_POLLERS 32
_Static_assert(MOST_VIRTINES + MOST_WIDE_VIRTINES + MOST_POLLERS <= VIRTINE_COUNTER_ROWS, "rows");

static unsigned clamp(unsigned value, unsigned least, unsigned most)
{
    return value < least ? least : value > most ? most : value;
}

static struct vt_slot *slot_at(const struct virtine_pool *pool, unsigned index)
{
    return index < pool->slot_count ? &pool->slots[index]
                                    : &pool->pollers[index - pool->slot_count].slot;
}

static unsigned all_slots(const struct virtine_pool *pool)
{
    return pool->slot_count + pool->poller_count;
}

/* What belongs to one process */

static void start_afresh(struct virtine_pool *pool)
{
    memset(pool->slots, 0, pool->slot_count * sizeof *pool->slots);
    for (unsigned i = 0; i < pool->poller_count; i++)
        pool->pollers[i] = (struct vt_poller){.pool = pool};
    for (unsigned i = 0; i < all_slots(pool); i++)
        pthread_mutex_init(&slot_at(pool, i)->lock, NULL);
    pthread_mutex_init(&pool->boot_lock, NULL);
    pool->keeper = (struct vt_keeper){0};
    pool->counters = NULL;
    pool->pace = (struct vt_pace){.ticks_per_ms = pool->pace.ticks_per_ms};
    pool->here->claimed = true;
}

static void drop_virtines(struct virtine_pool *pool, bool inherited)
{
    for (unsigned i = 0; i < all_slots(pool); i++)
        vt_vm_destroy(slot_at(pool, i)->vm, inherited);
    vt_descriptor_close(&pool->counters_file);
}

/* A child can use neither its parent's virtines nor its threads. The snapshot and the secret
 * carry over. */
static void forget_parent(struct vt_fork_client *client)
{
    struct virtine_pool *pool = (struct virtine_pool *)client;

    if (!pool->here->claimed) {
        drop_virtines(pool, true);
        start_afresh(pool);
    }
}

static bool make_counters(struct virtine_pool *pool, struct virtine_error *error)
{
    struct virtine_counter_table *table = NULL;

    if (pool->published_name[0] != '\0' &&
        vt_descriptor_adopt(&pool->counters_file, memfd_create(pool->published_name, MFD_CLOEXEC)))
        table = vt_pages_map_file(pool->counters_file.fd, sizeof *table);
    if (table == NULL) { /* publishing is not worth a failed call */
        vt_descriptor_close(&pool->counters_file);
        table = vt_pages_map(sizeof *table, "counters", error);
    }
    if (table == NULL || !vt_pages_conceal(table, sizeof *table, error)) {
        vt_descriptor_close(&pool->counters_file);
        vt_pages_unmap(table, sizeof *table);
        return false;
    }
    table->pid = getpid();
    table->version = VIRTINE_COUNTERS_VERSION;
    for (unsigned i = 0; i < all_slots(pool); i++)
        slot_at(pool, i)->counts = &table->rows[i].counts;
    pool->counters = table;
    return true;
}

static bool equip(struct virtine_pool *pool, struct virtine_error *error)
{
    struct vt_mould *mould = &pool->mould;

    forget_parent(&pool->fork_client);
    if (mould->snapshot.image == NULL &&
        !vt_snapshot_load(&mould->snapshot, &mould->image, &mould->config, error))
        return false;
    if (mould->config.secret && mould->secret == NULL &&
        (mould->secret = vt_secret_new(error)) == NULL)
        return false;
    return (pool->counters != NULL || make_counters(pool, error)) && vt_keeper_start(pool, error);
}

bool vt_pool_equip(struct virtine_pool *pool, struct virtine_error *error)
{
    bool equipped;

    vt_process_lock();
    equipped = equip(pool, error);
    vt_process_unlock();
    return equipped;
}

struct virtine_counters virtine_pool_counters(struct virtine_pool *pool)
{
    const struct virtine_counter_table *table = pool->here->claimed ? pool->counters : NULL;

    return table != NULL ? virtine_counters_sum(table) : (struct virtine_counters){0};
}

/* Opening and closing */

static bool settle_config(struct virtine_config *config, unsigned cpu_count,
                          struct virtine_error *error)
{
    if (config->memory_size == 0)
        config->memory_size = 16 * MIB;
    if (config->stack_size == 0)
        config->stack_size = MIB / 4;
    if (config->time_limit_ms == 0)
        config->time_limit_ms = 10000;
    if (config->max_virtines == 0)
        config->max_virtines = clamp(2 * cpu_count, 4, MOST_VIRTINES);

    if (config->memory_size > MOST_HEAP)
        return vt_fail(error, VIRTINE_BAD_CALL, "memory_size is above the limit of 16 GiB");
    if (config->stack_size > MOST_STACK)
        return vt_fail(error, VIRTINE_BAD_CALL, "stack_size is above the limit of 128 MiB");
    if (config->max_virtines > MOST_VIRTINES)
        return vt_fail(error, VIRTINE_BAD_CALL, "max_virtines is above the limit of 64");
    if (config->crossing > VIRTINE_AUTO)
        return vt_fail(error, VIRTINE_BAD_CALL, "crossing is not direct, polled or auto");
    return true;
}

/* Reading the control groups is most of the cost of opening a pool, so pools that are opened
 * together, as the provider's are, share one answer. */
static bool is_rationed(unsigned cpu_count)
{
    static uint64_t good_until_ns;
    static unsigned asked_count;
    static bool answer;
    bool rationed;

    vt_process_lock();
    if (cpu_count != asked_count || vt_clock_ns(CLOCK_MONOTONIC) > good_until_ns) {
        answer = vt_cpus_are_rationed(cpu_count);
        asked_count = cpu_count;
        good_until_ns = vt_clock_ns(CLOCK_MONOTONIC) + 500000;
    }
    rationed = answer;
    vt_process_unlock();
    return rationed;
}

/* Done now, since the process may later pin itself to one CPU or enter a chroot. */
static bool plan_polling(struct virtine_pool *pool, unsigned cpu_count, struct virtine_error *error)
{
    const struct virtine_config *config = &pool->mould.config;
    unsigned count = cpu_count / 2;

    if (config->poll_cpus != NULL) {
        long present = sysconf(_SC_NPROCESSORS_CONF);

        if (!vt_cpus_parse(config->poll_cpus, &pool->poll_cpus, error))
            return false;
        for (size_t cpu = (size_t)present; cpu < CPU_SETSIZE; cpu++) {
            if (CPU_ISSET(cpu, &pool->poll_cpus))
                return vt_fail(error, VIRTINE_BAD_CALL,
                               "poll_cpus names CPU %zu; choose from this machine's 0 to %ld", cpu,
                               present - 1);
        }
        count = (unsigned)CPU_COUNT(&pool->poll_cpus);
    }
    if (config->crossing == VIRTINE_POLLED ||
        (config->crossing == VIRTINE_AUTO && count > 0 &&
         !is_rationed(config->poll_cpus != NULL ? 2 : cpu_count)))
        pool->poller_count = clamp(count, 1, MOST_POLLERS);
    return true;
}

static bool configure(struct virtine_pool *pool, struct virtine_error *error)
{
    struct virtine_config *config = &pool->mould.config;
    unsigned cpu_count;

    if (sched_getaffinity(0, sizeof pool->poll_cpus, &pool->poll_cpus) != 0)
        memset(&pool->poll_cpus, 0xff, sizeof pool->poll_cpus); /* more CPUs than the set holds */
    cpu_count = (unsigned)CPU_COUNT(&pool->poll_cpus);
    if (!settle_config(config, cpu_count, error) || !plan_polling(pool, cpu_count, error))
        return false;
    pool->slot_count =
        config->max_virtines + clamp(config->max_virtines / 2, 1, MOST_WIDE_VIRTINES);
    if (config->publish_as != NULL)
        (void)snprintf(pool->published_name, sizeof pool->published_name,
                       VIRTINE_COUNTERS_PREFIX "%s", config->publish_as);
    config->poll_cpus = config->publish_as = NULL; /* the caller's strings need not last */
    return true;
}

static bool allocate(struct virtine_pool *pool, struct virtine_error *error)
{
    bool opened;

    pool->slots = aligned_alloc(64, pool->slot_count * sizeof *pool->slots);
    pool->pollers = aligned_alloc(64, (pool->poller_count + 1) * sizeof *pool->pollers);
    if (pool->slots == NULL || pool->pollers == NULL)
        return vt_fail(error, VIRTINE_NO_RESOURCES, "out of memory");
    pool->here = vt_pages_map(VT_PAGE, "a pool", error);
    if (pool->here == NULL)
        return false;
    if (madvise(pool->here, VT_PAGE, MADV_WIPEONFORK) != 0)
        return vt_fail(error, VIRTINE_NO_RESOURCES, "cannot watch for forks: %m");
    start_afresh(pool);

    vt_process_lock();
    opened = vt_kvm_open(&pool->mould.kvm, error);
    vt_process_unlock();
    return opened;
}

static void free_pool(struct virtine_pool *pool)
{
    vt_process_lock();
    vt_kvm_close(&pool->mould.kvm);
    vt_process_unlock();
    vt_secret_free(pool->mould.secret);
    vt_snapshot_free(&pool->mould.snapshot);
    vt_pages_unmap(pool->here, VT_PAGE);
    free(pool->pollers);
    free(pool->slots);
    free(pool);
}

struct virtine_pool *virtine_pool_open(const struct virtine_image *image,
                                       const struct virtine_config *config,
                                       struct virtine_error *error)
{
    struct virtine_pool *pool = aligned_alloc(_Alignof(struct virtine_pool), sizeof *pool);

    if (pool == NULL) {
        vt_set_error(error, VIRTINE_NO_RESOURCES, "out of memory");
        return NULL;
    }
    *pool = (struct virtine_pool){.fork_client.forget_parent = forget_parent};
    if (config != NULL)
        pool->mould.config = *config;
    if (!vt_image_read(&pool->mould.image, image, error) || !configure(pool, error) ||
        !allocate(pool, error) || !vt_process_join(&pool->fork_client, error)) {
        free_pool(pool);
        return NULL;
    }
    error->status = VIRTINE_OK;
    return pool;
}

void virtine_pool_close(struct virtine_pool *pool)
{
    if (pool == NULL)
        return;
    vt_process_lock();
    forget_parent(&pool->fork_client);
    vt_process_unlock();

    for (unsigned i = 0; i < pool->poller_count; i++)
        vt_poller_stop(&pool->pollers[i]);
    vt_keeper_stop(&pool->keeper);

    vt_process_lock();
    drop_virtines(pool, false);
    vt_pages_unmap(pool->counters, sizeof *pool->counters);
    start_afresh(pool); /* for a fork before the next line */
    vt_process_unlock();
    vt_process_leave(&pool->fork_client);
    free_pool(pool);
}

int virtine_find_entry(struct virtine_pool *pool, const char *name, struct virtine_error *error)
{
    int entry = vt_image_find_entry(&pool->mould.image, name);

    if (entry < 0)
        vt_set_error(error, VIRTINE_BAD_CALL, "the image has no entry point named \"%.100s\"",
                     name);
    return entry;
}
