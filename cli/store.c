#include "store.h"

#include "cli.h"

#include <errno.h>
#include <limits.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_BYTES 12
#define FOLDER_MAX (PATH_MAX - 64)

/* Not XDG_RUNTIME_DIR, which goes at logout. Root's home is no use to a daemon that changes user.
 */
static bool choose_folder(char folder[FOLDER_MAX])
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    const char *base = home ? home : "", *middle = "/.local/state";

    if (state && *state == '/')
        base = state, middle = "";
    else if (geteuid() == 0)
        base = "/run", middle = "";
    errno = ENAMETOOLONG;
    return snprintf(folder, FOLDER_MAX, "%s%s/openssl-virtine", base, middle) < FOLDER_MAX;
}

/* Like `mkdir -p`. Whoever can write to the folder can choose the code that the command loads. */
static bool make_private_folder(char *folder)
{
    struct stat status;

    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, 0755);
        *slash = '/';
    }
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || stat(folder, &status) != 0)
        return false;
    errno = EPERM;
    return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* A reader sees the whole file or none. */
static bool write_file(const char *path, const char *text)
{
    char draft[PATH_MAX + 8];
    size_t size = strlen(text);

    snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0)
        return false;

    errno = ENOSPC; /* for a short write */
    bool written = write(file, text, size) == (ssize_t)size && fchmod(file, 0644) == 0 &&
                   rename(draft, path) == 0;
    int problem = errno;
    close(file);
    if (!written)
        unlink(draft);
    errno = problem;
    return written;
}

/* In a library context of its own, since the site's config may offer no digest. */
static bool name_by_hash(const char *text, char name[2 * NAME_BYTES + 1])
{
    unsigned char hash[EVP_MAX_MD_SIZE];
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    bool named = library && EVP_Q_digest(library, "SHA256", NULL, text, strlen(text), hash, NULL) &&
                 OPENSSL_buf2hexstr_ex(name, 2 * NAME_BYTES + 1, NULL, hash, NAME_BYTES, '\0');

    OSSL_LIB_CTX_free(library);
    return named;
}

const char *store_config(const char *text)
{
    static char path[PATH_MAX];
    char folder[FOLDER_MAX], name[2 * NAME_BYTES + 1];

    if (!name_by_hash(text, name)) {
        complain("cannot name the config: %s", openssl_errors());
        return NULL;
    }

    /* The command's children must read the config, whatever user they become. */
    mode_t mask = umask(022);
    bool ready = choose_folder(folder) && make_private_folder(folder);
    umask(mask);
    snprintf(path, sizeof(path), "%s/%s.cnf", folder, name);
    if (ready && write_file(path, text))
        return path;
    complain("cannot keep a config in %s: %s; set XDG_STATE_HOME to a folder that only you can "
             "write to",
             folder, strerror(errno));
    return NULL;
}
