/* fib N: computes a Fibonacci number in a virtine. */
#include <stdio.h>
#include <stdlib.h>

#include <virtine.h>

/* The call from main() enters a virtine. The recursive calls stay inside it. */
virtine int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

int main(int argc, char **argv)
{
    char *end = "";
    long n = argc > 1 ? strtol(argv[1], &end, 10) : 30;

    if (*end != '\0' || n < 0 || n > 46) {
        fputs("usage: fib [N], with N from 0 to 46\n", stderr);
        return 2;
    }
    printf("fib(%ld) = %d\n", n, fib((int)n));
    return 0;
}
