/* Lets OpenSSL's directory reader compile. newlib has no directories, and nothing in a guest may
 * reach these functions, which exist nowhere. */
#ifndef VIRTINE_DIRENT_H
#define VIRTINE_DIRENT_H

typedef struct directory DIR;

struct dirent {
    char d_name[256];
};

DIR *opendir(const char *path);
struct dirent *readdir(DIR *directory);
int closedir(DIR *directory);

#endif
