#include "errors.h"

#include <openssl/err.h>

#include "internal/constant_time.h"

static struct guest_errors raised;
static unsigned count, mark;

struct guest_errors guest_errors_take(void)
{
    struct guest_errors errors = raised;

    if (count > 0)
        raised = (struct guest_errors){0};
    count = mark = 0;
    return errors;
}

void ERR_new(void)
{
}

void ERR_set_debug(const char *file, int line, const char *func)
{
    (void)file;
    (void)line;
    (void)func;
}

void ERR_set_error(int lib, int reason, const char *fmt, ...)
{
    (void)fmt;
    if (count < GUEST_MOST_ERRORS)
        raised.codes[count++] = (uint32_t)ERR_PACK(lib, 0, reason);
}

/* One level of marks is all that the guests' code uses. */
int ERR_set_mark(void)
{
    mark = count;
    return 1;
}

int ERR_pop_to_mark(void)
{
    while (count > mark)
        raised.codes[--count] = 0;
    return 1;
}

int ERR_clear_last_mark(void)
{
    mark = 0;
    return 1;
}

/* RSA's padding checks always raise an error, and then take it back without a branch. */
void err_clear_last_constant_time(int clear)
{
    unsigned keep = constant_time_is_zero((unsigned)clear);

    if (count > 0) {
        raised.codes[count - 1] &= keep;
        count -= ~keep & 1;
    }
}

void ERR_add_error_data(int num, ...)
{
    (void)num;
}

unsigned long ERR_peek_last_error(void)
{
    return count > 0 ? raised.codes[count - 1] : 0;
}
