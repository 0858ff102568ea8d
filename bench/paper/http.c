/* The example server's handler, natively and with a virtine for each request (the paper's section
 * 6.3). One thread plays both ends of a loopback connection, which leaves a core for polling. */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <virtine.h>

#include "../../examples/http/respond.h"
#include "measure.h"

static const struct virtine_config direct = {.hypercalls = VIRTINE_ALLOW_BUILT_IN};
static const struct virtine_config polled = {.hypercalls = VIRTINE_ALLOW_BUILT_IN,
                                             .crossing = VIRTINE_POLLED};

static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener;
static char page[1024];

virtine_config(direct) static void respond_direct(int client virtine_fd)
{
    respond(client);
}

virtine_config(polled) static void respond_polled(int client virtine_fd)
{
    respond(client);
}

static void fetch(void (*handle)(int))
{
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    /* A reset leaves no port in TIME_WAIT. */
    static const struct linger reset = {.l_onoff = 1};
    char reply[2 * sizeof page];
    int client = socket(AF_INET, SOCK_STREAM, 0);

    if (client < 0 || connect(client, (struct sockaddr *)&address, sizeof address) < 0 ||
        write(client, request, strlen(request)) < 0)
        err(1, "cannot send a request");
    int server = accept(listener, NULL, NULL);
    handle(server);
    close(server);

    ssize_t size = recv(client, reply, sizeof reply, MSG_WAITALL);
    if (size < (ssize_t)sizeof page || memcmp(reply + size - sizeof page, page, sizeof page) != 0)
        errx(1, "the reply is not the page");
    setsockopt(client, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(client);
}

static void fetch_natively(void)
{
    fetch(respond);
}

static void fetch_direct(void)
{
    fetch(respond_direct);
}

static void fetch_polled(void)
{
    fetch(respond_polled);
}

static void set_up(char *folder)
{
    socklen_t size = sizeof address;
    FILE *file;

    for (size_t i = 0; i < sizeof page; i++)
        page[i] = (char)('a' + i % 26);
    if (mkdtemp(folder) == NULL || chdir(folder) < 0 || (file = fopen("index.html", "w")) == NULL ||
        fwrite(page, sizeof page, 1, file) != 1 || fclose(file) != 0)
        err(1, "cannot write the page");

    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) < 0 ||
        listen(listener, 1) < 0 || getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(1, "cannot listen");
}

int main(void)
{
    char folder[] = "/tmp/virtine-bench-XXXXXX";
    double times[2];

    set_up(folder);
    measure((operation *[]){fetch_natively, fetch_direct}, 2, times);
    print_row("HTTP request, 1 KiB, native", times[0], 0, "", "");
    print_row("HTTP request, direct", times[1], times[1] / times[0], "native", "paper: 1.14 x");
    measure((operation *[]){fetch_natively, fetch_polled}, 2, times);
    print_row("HTTP request, polled", times[1], times[1] / times[0], "native", "");
    unlink("index.html");
    rmdir(folder);
    return 0;
}
