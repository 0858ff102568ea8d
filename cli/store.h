/* Where generated configs are kept.
 *
 * OpenSSL silently ignores a config that is missing, and a daemon may start children at any time.
 * So a config stays until the machine restarts or the user deletes it. It is named by its hash,
 * which keeps one file for each distinct text.
 */
#ifndef STORE_H
#define STORE_H

/* Returns the path of a file that holds `text`, or NULL after complaining. */
const char *store_config(const char *text);

#endif
