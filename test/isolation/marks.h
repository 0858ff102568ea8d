/* The entry points of a guest that tries to leave something for the next call. */
#ifndef TEST_MARKS_H
#define TEST_MARKS_H

#include "../runtime/guest.h"

#define MARKED_STACK_SIZE 32768

struct registers {
    uint64_t general[14], flags, selectors, fs_base, gs_base;
    unsigned char extended[3072]; /* as XSAVE writes them */
};

struct reach {
    bool x87, bases;
};

/* Faults unless ring 3 may set the FS and GS bases, as it may under PVM. */
virtine void try_bases(ROUTE);

virtine void read_registers(ROUTE, struct reach reach,
                            virtine_out(sizeof *seen) struct registers *seen);

/* Puts `mark` in every register and all over its memory, and reports the registers in `seen`. It
 * then leaves as a hijacked guest would, past the guest runtime's cleaning. */
virtine void leave_marks(ROUTE, uint64_t mark, struct reach reach,
                         virtine_out(sizeof *seen) struct registers *seen);

/* Returns in the usual way, with `mark` in the registers that a C function may change. */
virtine void return_with_marks(ROUTE, uint64_t mark);

/* Counts the words of writable memory that hold `~inverse`, after marking them if asked to. */
virtine size_t count_marks(ROUTE, uint64_t inverse, bool mark_first);

#endif
