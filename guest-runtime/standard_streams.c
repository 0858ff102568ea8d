/* Since newlib 4.3, the structure that holds errno points to the standard streams, and newlib
 * defines those in one object with code that needs fflush() and malloc(). The linker finds this
 * definition first, so an image gets that object only by using a stream; newlib's then wins. */
#include <stdio.h>

__attribute__((weak)) FILE __sf[3];
