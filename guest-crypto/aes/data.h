/* Runs the steps that take data, with the buffers laid out to suit the window. */
#ifndef GUEST_AES_DATA_H
#define GUEST_AES_DATA_H

#include "context.h"

/* Starts fetching the first of the input, which takes as long as opening the context. */
void expect_data(const struct virtine_stream *data);

/* Runs an update, final or cipher step. `data` is NULL if the step has no buffers, or its input is
 * its payload. Returns OpenSSL's result. */
int run_data_step(const struct context *context, const struct aes_step *step,
                  struct virtine_stream *data, size_t *output_size);

/* For output that must not overlap the input: waits for all the input, and returns a place after
 * it. */
unsigned char *start_apart(struct virtine_stream *data);

#endif
