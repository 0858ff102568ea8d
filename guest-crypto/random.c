/* Takes the place of OpenSSL's random generators, whose state a snapshot would repeat. */
#include <openssl/rand.h>

#include "seal.h"

int RAND_bytes_ex(OSSL_LIB_CTX *ctx, unsigned char *buf, size_t num, unsigned int strength)
{
    (void)ctx;
    (void)strength;
    guest_random(buf, num);
    return 1;
}

int RAND_priv_bytes_ex(OSSL_LIB_CTX *ctx, unsigned char *buf, size_t num, unsigned int strength)
{
    return RAND_bytes_ex(ctx, buf, num, strength);
}
