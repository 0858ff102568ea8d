/* Looks for secrets in another process, or in a core dump.
 *
 * A secret counts as found if any one of its 8-byte words is, at any alignment: as it is, reversed,
 * or with each half reversed. So give only bytes that look random.
 */
#ifndef TEST_SCAN_H
#define TEST_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define SCAN_MOST_SECRETS 64

struct scan;

struct scan *scan_new(void);
void scan_free(struct scan *scan);

/* Bytes that are added under one name are one secret. The name must outlast the scan. */
void scan_add(struct scan *scan, const char *name, const void *bytes, size_t size);

/* Searches all that the process can read, all that a core dump of it would hold, and the registers
 * of its threads. It is stopped meanwhile. These two end the program if they cannot search. */
void scan_process(struct scan *scan, pid_t pid);
void scan_file(struct scan *scan, const char *path);

/* Says where the last search found the secret, or returns NULL. Memory comes before registers. */
const char *scan_found(const struct scan *scan, const char *name);

#define SCAN_REGISTERS "registers"

#endif
