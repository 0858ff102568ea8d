#include "job.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define PAGE 4096

void *allocate(size_t size)
{
    void *memory = aligned_alloc(PAGE, (size / PAGE + 1) * PAGE);

    if (memory == NULL)
        err(EXIT_FAILURE, "allocating %zu bytes", size);
    return memset(memory, 0, size);
}

static void encrypt_input(struct job *job, const struct peer *native)
{
    struct job forwards = *job;
    struct session *session;

    forwards.decrypt = false;
    session = session_open(native, &forwards);
    session_run(session, 1);
    job->input_size = session->output_size;
    memcpy(job->input, session->output, job->input_size);
    memcpy(job->tag, session->tag, TAG_SIZE);
    session_close(session);
}

void job_prepare(struct job *job, const struct peer *native)
{
    job->input = allocate(job->size + OUTPUT_SLACK);
    job->input_size = job->size;
    for (size_t i = 0; i < job->size; i++)
        job->input[i] = (unsigned char)(i % 251);
    if (job->decrypt && job->pattern != STREAM)
        encrypt_input(job, native);
}

void job_release(struct job *job)
{
    free(job->input);
}
