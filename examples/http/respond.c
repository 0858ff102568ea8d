#include "respond.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REQUEST_MAX = 8192,
    PIECE = 32768
};

static const char index_page[] = "index.html";

/* Reads up to the empty line that ends the headers. */
static bool read_request(int client, char request[REQUEST_MAX])
{
    size_t size = 0;

    do {
        ssize_t got = read(client, request + size, REQUEST_MAX - 1 - size);

        if (got <= 0)
            return false;
        size += (size_t)got;
        request[size] = '\0';
    } while (strstr(request, "\n\r\n") == NULL && strstr(request, "\n\n") == NULL);
    return true;
}

/* Turns "/a%20b/?query" into "./a b/index.html". */
static bool target_to_path(const char *target, char *path)
{
    if (*target != '/')
        return false;
    *path++ = '.';
    for (; strchr(" ?\r\n", *target) == NULL; path++) {
        *path = *target++;
        if (*path != '%')
            continue;
        if (!isxdigit((unsigned char)target[0]) || !isxdigit((unsigned char)target[1]))
            return false;
        *path = (char)strtol((char[]){target[0], target[1], '\0'}, NULL, 16);
        target += 2;
        if (*path == '\0')
            return false;
    }
    if (path[-1] == '/')
        memcpy(path, index_page, sizeof index_page);
    else
        *path = '\0';
    return true;
}

static const char *content_type(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html"}, {".css", "text/css"},  {".js", "text/javascript"},
        {".txt", "text/plain"}, {".png", "image/png"}, {".jpg", "image/jpeg"},
    };

    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcasecmp(strrchr(path, '.'), types[i][0]) == 0)
            return types[i][1];
    }
    return "application/octet-stream";
}

static void refuse(int client, const char *status)
{
    dprintf(client, "HTTP/1.0 %s\r\nContent-Length: 0\r\n\r\n", status);
}

/* Each system call is a hypercall, so the headers share a write with the first piece. */
static void send_file(int client, int file, const char *type, off_t size, bool with_body)
{
    char piece[PIECE];
    ssize_t used = snprintf(piece, sizeof piece,
                            "HTTP/1.0 200 OK\r\nContent-Type: %s\r\nContent-Length: %lld\r\n\r\n",
                            type, (long long)size);
    off_t left = with_body ? size : 0;

    do {
        off_t room = PIECE - used;
        ssize_t got = left == 0 ? 0 : read(file, piece + used, (size_t)(left < room ? left : room));

        if (got < 0 || used + got == 0 || write(client, piece, (size_t)(used + got)) != used + got)
            return;
        left -= got;
        used = 0;
    } while (left > 0);
}

void respond(int client)
{
    char request[REQUEST_MAX];
    char path[REQUEST_MAX + sizeof index_page];
    struct stat status;

    if (!read_request(client, request)) {
        refuse(client, "400 Bad Request");
        return;
    }
    bool get = strncmp(request, "GET ", 4) == 0;
    if (!get && strncmp(request, "HEAD ", 5) != 0) {
        refuse(client, "501 Not Implemented");
        return;
    }
    if (!target_to_path(strchr(request, ' ') + 1, path)) {
        refuse(client, "400 Bad Request");
        return;
    }

    int file = open(path, O_RDONLY);
    if (file >= 0 && fstat(file, &status) == 0)
        send_file(client, file, content_type(path), status.st_size, get);
    else
        refuse(client, "404 Not Found");
    if (file >= 0)
        close(file);
}
