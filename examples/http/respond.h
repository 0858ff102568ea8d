/* Static files over HTTP/1.0. This is ordinary C, with nothing in it about virtines. */
#ifndef RESPOND_H
#define RESPOND_H

/* Reads one request from `client` and answers it with a file from the working directory. It does
 * not check the path: the caller must confine it. */
void respond(int client);

#endif
