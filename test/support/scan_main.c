/* scan process|file TARGET NAME=HEX...: prints "NAME: PLACE" for each secret that it finds. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/crypto.h>

#include "scan.h"

int main(int argc, char **argv)
{
    struct scan *scan = scan_new();

    if (argc < 4)
        errx(2, "usage: scan process|file TARGET NAME=HEX...");
    for (int i = 3; i < argc; i++) {
        char *equals = strrchr(argv[i], '=');
        long size;
        unsigned char *bytes = equals != NULL ? OPENSSL_hexstr2buf(equals + 1, &size) : NULL;

        if (bytes == NULL)
            errx(2, "%s is not NAME=HEX", argv[i]);
        *equals = '\0';
        scan_add(scan, argv[i], bytes, (size_t)size);
        OPENSSL_free(bytes);
    }
    if (strcmp(argv[1], "process") == 0)
        scan_process(scan, (pid_t)strtol(argv[2], NULL, 10));
    else
        scan_file(scan, argv[2]);
    for (int i = 3; i < argc; i++) {
        if (scan_found(scan, argv[i]) != NULL)
            printf("%s: %s\n", argv[i], scan_found(scan, argv[i]));
    }
    scan_free(scan);
    return 0;
}
