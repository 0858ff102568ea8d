/* Prints the core-to-core round trip, for benchmarks that time other programs.
 *
 *     round-trip [BEFORE_NS]
 *
 * prints the round trip in nanoseconds, then the distance since BEFORE_NS was measured.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cores.h"

int main(int argc, char **argv)
{
    double now = core_round_trip_ns();
    double before = argc > 1 ? strtod(argv[1], NULL) : now;

    printf("%.0f %s\n", now, core_distance_name(core_distance(before, now)));
    return EXIT_SUCCESS;
}
