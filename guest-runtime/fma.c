/* newlib's fma() rounds twice, which defeats its purpose. On a CPU without the instruction these
 * fault. */
#include <math.h>

double fma(double x, double y, double z)
{
    __asm__("vfmadd231sd %1, %2, %0" : "+x"(z) : "x"(x), "x"(y));
    return z;
}

float fmaf(float x, float y, float z)
{
    __asm__("vfmadd231ss %1, %2, %0" : "+x"(z) : "x"(x), "x"(y));
    return z;
}
