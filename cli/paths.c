#include "paths.h"

#include "cli.h"

#include <libgen.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Finds BUILD/`name` when this program is BUILD/cli/virtinectl. The owners must match, so that a
 * copy of the program under a shared folder does not load another user's code. */
static bool find_in_build_tree(const char *name, char path[PATH_MAX])
{
    char self[PATH_MAX];
    struct stat ours, theirs;

    if (!realpath("/proc/self/exe", self) || stat(self, &ours) != 0)
        return false;
    return snprintf(path, PATH_MAX, "%s/%s", dirname(dirname(self)), name) < PATH_MAX &&
           lstat(path, &theirs) == 0 && theirs.st_uid == ours.st_uid;
}

const char *module_path(void)
{
    static char path[PATH_MAX];

    if (!find_in_build_tree("provider/" PROVIDER_NAME ".so", path)) {
        const char *folder = secure_getenv("OPENSSL_MODULES");

        snprintf(path, sizeof(path), "%s/" PROVIDER_NAME ".so",
                 folder ? folder : OPENSSL_info(OPENSSL_INFO_MODULES_DIR));
    }
    return path;
}

const char *shipped_config_path(void)
{
    static char path[PATH_MAX];

    return find_in_build_tree("conf/openssl-virtine.cnf", path) ? path : INSTALLED_CONFIG;
}
