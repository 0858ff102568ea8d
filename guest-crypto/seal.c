#include "seal.h"

#include <string.h>

#include <virtine.h>
#include <virtine/guest.h>

#include "cipher_aes.h"

#define CALL_ID_BYTES 12
/* Block counters from here on are for seals, and those below for random bytes. XTS encrypts a
 * seal's nonce with the key of the random bytes, so the two must never meet. */
#define FIRST_SEAL_BLOCK (UINT32_C(1) << 31)

_Static_assert(sizeof(PROV_AES_CTX) <= sizeof((struct sealer){0}.cipher),
               "the sealer is too small");

/* OpenSSL picks its AES-NI, VAES or other code by what it finds here. */
virtine_setup void detect_cpu(void);
virtine_setup void detect_cpu(void)
{
    OPENSSL_cpuid_setup();
}

static PROV_CIPHER_CTX *key_cipher(PROV_AES_CTX *aes, enum secret_half half)
{
    const PROV_CIPHER_HW *code = ossl_prov_cipher_hw_aes_ctr(256);
    unsigned char key[32];

    aes->base = (PROV_CIPHER_CTX){.mode = EVP_CIPH_CTR_MODE, .enc = 1, .hw = code};
    virtine_read_secret(half, key);
    if (!code->init(&aes->base, key, sizeof key))
        virtine_abort("cannot set the sealing key");
    return &aes->base;
}

static void run_ctr(void *context, bool opening, const void *counter, void *out, const void *in,
                    size_t size)
{
    PROV_CIPHER_CTX *cipher = context;

    (void)opening;
    memcpy(cipher->iv, counter, AES_BLOCK_SIZE);
    cipher->num = 0;
    if (!cipher->hw->cipher(cipher, out, in, size))
        virtine_abort("sealing failed");
}

/* The call's number, then a 32-bit block counter that starts at `block`. */
static void make_counter(unsigned char counter[AES_BLOCK_SIZE], uint32_t block)
{
    uint64_t id[2];

    virtine_call_id(id);
    block = __builtin_bswap32(block);
    memcpy(counter, id, CALL_ID_BYTES);
    memcpy(counter + CALL_ID_BYTES, &block, sizeof block);
}

void sealer_init(struct sealer *sealer)
{
    key_cipher((PROV_AES_CTX *)sealer->cipher, SEALING_HALF);
    sealer->run = run_ctr;
    sealer->seals = 0;
}

void seal(struct sealer *sealer, void *sealed, const void *value, size_t size)
{
    unsigned char nonce[SEAL_OVERHEAD];

    if (sealer->seals == INT8_MAX)
        virtine_abort("too many seals in one call");
    make_counter(nonce, FIRST_SEAL_BLOCK + ((uint32_t)sealer->seals++ << 24));
    memcpy(sealed, nonce, sizeof nonce);
    sealer->run(sealer->cipher, false, nonce, (unsigned char *)sealed + SEAL_OVERHEAD, value, size);
}

void unseal(struct sealer *sealer, void *value, const void *sealed, size_t sealed_size)
{
    sealer->run(sealer->cipher, true, sealed, value, (const unsigned char *)sealed + SEAL_OVERHEAD,
                sealed_size - SEAL_OVERHEAD);
}

void guest_random(void *bytes, size_t size)
{
    /* Where this call has got to. Not secret, and ignored by the next call. */
    static uint64_t call[2];
    static uint32_t next_block;
    unsigned char counter[AES_BLOCK_SIZE];
    PROV_AES_CTX aes;
    uint64_t id[2];

    virtine_call_id(id);
    if (memcmp(id, call, sizeof id) != 0) {
        memcpy(call, id, sizeof id);
        next_block = 0;
    }
    make_counter(counter, next_block);
    if (size / AES_BLOCK_SIZE >= FIRST_SEAL_BLOCK - next_block)
        virtine_abort("too many random bytes in one call");
    next_block += size / AES_BLOCK_SIZE + 1;
    memset(bytes, 0, size);
    run_ctr(key_cipher(&aes, RANDOM_HALF), false, counter, bytes, bytes, size);
}
