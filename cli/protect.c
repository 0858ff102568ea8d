/* virtinectl protect: writes a reference to a private key.
 *
 * The provider itself reads the key, in a virtine. So a reference is written only for a key that
 * will load, and the key is never in this program's memory either.
 */
#include "cli.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <openssl/decoder.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/ui.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest-crypto/keys/protocol.h"
#include "provider/keys/reference.h"

struct order {
    const char *key, *out;
    const char *passphrase_file;
    bool force;
};

/* A link to the key stays a link, since tools that renew keys move such links. */
static bool make_absolute(const char *path, char absolute[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    char *copy = strdup(path);
    char *folder = *path != '/' && copy ? realpath(dirname(copy), NULL) : NULL;
    int length = -1;

    if (*path == '/')
        length = snprintf(absolute, PATH_MAX, "%s", path);
    else if (folder)
        length = snprintf(absolute, PATH_MAX, "%s/%s", folder[1] ? folder : "",
                          slash ? slash + 1 : path);
    if (length < 0 || length >= PATH_MAX)
        complain("%s: %s", path, strerror(length < 0 ? errno : ENAMETOOLONG));
    free(folder);
    free(copy);
    return length >= 0 && length < PATH_MAX;
}

/* The line above the block is for people; nothing reads it. */
static bool print_reference(BIO *out, const struct reference *reference)
{
    unsigned char bytes[REFERENCE_MOST_BYTES];
    size_t size = reference_encode(reference, bytes);
    char shown[PATH_MAX];

    snprintf(shown, sizeof(shown), "%s", reference->path);
    for (char *at = shown; *at; at++) {
        /* A reader of PEM may take any part of a long line for the start of one. */
        if ((unsigned char)*at < ' ' || *at == '\x7f' || strncmp(at, "-----", 5) == 0)
            *at = '?';
    }
    return BIO_printf(out, "# Holds no secret. `virtinectl protect` made it to refer to %s\n",
                      shown) > 0 &&
           PEM_write_bio(out, KEY_REFERENCE_LABEL, "", bytes, (long)size) > 0;
}

static bool give_passphrase(OSSL_DECODER_CTX *decoder, const char *path)
{
    char line[PEM_BUFSIZE + 1] = "";

    if (!path)
        return OSSL_DECODER_CTX_set_passphrase_ui(decoder, UI_OpenSSL(), NULL);
    FILE *file = fopen(path, "re");
    bool read = file && (fgets(line, sizeof(line), file) || !ferror(file));
    if (!read)
        complain("cannot read the passphrase from %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    read = read && OSSL_DECODER_CTX_set_passphrase(decoder, (const unsigned char *)line,
                                                   strcspn(line, "\r\n"));
    explicit_bzero(line, sizeof(line));
    return read;
}

/* The fingerprint starts as zeros. */
static bool learn_fingerprint(struct reference *reference, const char *passphrase_file)
{
    static const unsigned char unknown[KEY_FINGERPRINT_BYTES];
    void *room = reference->fingerprint;
    const OSSL_PARAM params[] = {
        OSSL_PARAM_octet_ptr(KEY_PARAM_LEARN_FINGERPRINT, (void *)&room, KEY_FINGERPRINT_BYTES),
        OSSL_PARAM_END,
    };
    EVP_PKEY *never = NULL;
    char module[PATH_MAX], *text;

    snprintf(module, sizeof(module), "%s", module_path());
    if (!OSSL_PROVIDER_set_default_search_path(NULL, dirname(module)) ||
        !OSSL_PROVIDER_load(NULL, "default") || !OSSL_PROVIDER_load(NULL, PROVIDER_NAME)) {
        complain("cannot load %s: %s", module_path(), openssl_errors());
        return false;
    }
    BIO *draft = BIO_new(BIO_s_mem());
    OSSL_DECODER_CTX *decoder =
        OSSL_DECODER_CTX_new_for_pkey(&never, "PEM", NULL, NULL, EVP_PKEY_KEYPAIR, NULL, NULL);
    bool ready = give_passphrase(decoder, passphrase_file);

    if (ready && draft && print_reference(draft, reference) &&
        OSSL_DECODER_CTX_set_params(decoder, params)) {
        size_t size = (size_t)BIO_get_mem_data(draft, &text);

        OSSL_DECODER_from_data(decoder, (const unsigned char **)&text, &size);
    }
    bool learned = memcmp(reference->fingerprint, unknown, sizeof(unknown)) != 0;
    if (ready && !learned)
        complain("%s", openssl_errors());
    OSSL_DECODER_CTX_free(decoder);
    BIO_free(draft);
    return learned;
}

static int read_line(void *file, char *line, int capacity)
{
    return fgets(line, capacity, file) != NULL;
}

static bool holds_only_a_reference(const char *path)
{
    struct reference old;
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    char more;
    bool only = file && reference_read(read_line, file, &old) && fscanf(file, " %c", &more) != 1;

    if (file)
        fclose(file);
    return only;
}

static bool may_write(const struct order *order)
{
    struct stat status;

    if (lstat(order->out, &status) != 0)
        return true;
    if (!holds_only_a_reference(order->out))
        complain("%s exists, and is more than a reference to a key; choose another name",
                 order->out);
    else if (!order->force)
        complain("%s exists; --force replaces it", order->out);
    else
        return true;
    return false;
}

/* Some programs check who may read their key file, so it gets the key's owner and mode. */
static bool write_file(const struct order *order, const struct reference *reference)
{
    struct stat key;
    char *draft = NULL;
    int file = asprintf(&draft, "%s.XXXXXX", order->out) >= 0 ? mkostemp(draft, O_CLOEXEC) : -1;
    BIO *out = file >= 0 ? BIO_new_fd(file, BIO_CLOSE) : NULL;
    bool done = out && stat(reference->path, &key) == 0 &&
                (fchown(file, key.st_uid, key.st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
                fchmod(file, key.st_mode & DEFFILEMODE) == 0 && print_reference(out, reference) &&
                fsync(file) == 0 && (order->force ? rename : link)(draft, order->out) == 0;

    if (!done)
        complain("cannot write %s: %s", order->out, strerror(errno));
    if (file >= 0 && !(done && order->force))
        unlink(draft);
    BIO_free(out);
    free(draft);
    return done;
}

static int protect(int argc, char **argv)
{
    static const struct option options[] = {
        {"force", no_argument, NULL, 'f'},
        {"passphrase-file", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct reference reference = {0};
    struct order order = {0};

    for (int option; (option = getopt_long(argc, argv, "fh", options, NULL)) != -1;) {
        if (option == 'f')
            order.force = true;
        else if (option == 'p')
            order.passphrase_file = optarg;
        else
            help_or_refuse(&protect_command, option, EXIT_TROUBLE);
    }
    if (argc - optind != 2) {
        complain("protect takes the key's file, and the name of the reference to write");
        return EXIT_TROUBLE;
    }
    order.key = argv[optind];
    order.out = argv[optind + 1];
    return make_absolute(order.key, reference.path) && may_write(&order) &&
                   learn_fingerprint(&reference, order.passphrase_file) &&
                   write_file(&order, &reference)
               ? EXIT_SUCCESS
               : EXIT_TROUBLE;
}

const struct command protect_command = {
    .name = "protect",
    .arguments = "[--force] [--passphrase-file FILE] KEY OUT",
    .summary = "Write a file that stands in for a private key, and keeps it in virtines.",
    .details =
        "Give OUT to a program in place of KEY. It holds no secret, only KEY's absolute path\n"
        "and a fingerprint, so KEY must stay where it is. KEY is never changed.\n\n"
        "  -f, --force             replace OUT if it is a reference already\n"
        "  --passphrase-file FILE  take KEY's passphrase from FILE's first line, and do\n"
        "                          not ask for it\n\n"
        "Exits with 0, or with 2 on an error.\n",
    .run = protect,
};
