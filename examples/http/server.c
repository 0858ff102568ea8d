/* server FOLDER PORT: serves a folder on 127.0.0.1, with a fresh virtine for each request.
 * Port 0 picks a free one. */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <virtine.h>

#include "respond.h"

/* Whatever a request makes of respond(), it can use its own connection and read files below the
 * working directory, and nothing else. */
static const struct virtine_config policy = {
    .hypercalls = VIRTINE_ALLOW(VIRTINE_HC_READ) | VIRTINE_ALLOW(VIRTINE_HC_WRITE) |
                  VIRTINE_ALLOW(VIRTINE_HC_OPEN) | VIRTINE_ALLOW(VIRTINE_HC_FSTAT) |
                  VIRTINE_ALLOW(VIRTINE_HC_CLOSE),
    .memory_size = 1 << 20,
};

virtine_config(policy) static void handle(int client virtine_fd)
{
    respond(client);
}

static int listen_on(uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(1, "cannot listen on port %u", port);
    printf("http://127.0.0.1:%u/\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}

static void serve(int client)
{
    /* A virtine's time limit counts CPU time, so waiting needs a limit of its own. */
    static const struct timeval patience = {.tv_sec = 5};
    struct virtine_error error;

    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (!virtine_try_void(&error, handle, client))
        warnx("a request failed: %s", error.message);
    close(client);
}

int main(int argc, char **argv)
{
    char *end = "";
    long port = argc == 3 ? strtol(argv[2], &end, 10) : -1;

    if (*end != '\0' || port < 0 || port > UINT16_MAX)
        errx(2, "usage: server FOLDER PORT");
    if (chdir(argv[1]) < 0)
        err(1, "%s", argv[1]);

    for (int listener = listen_on((uint16_t)port);;) {
        int client = accept(listener, NULL, NULL);

        if (client < 0)
            err(1, "accept");
        serve(client);
    }
}
