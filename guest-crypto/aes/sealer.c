#include "sealer.h"

#include <virtine/guest.h>

#include "cipher_aes_xts.h"

struct round_keys {
    AES_KEY sealing, opening, tweak;
};

_Static_assert(sizeof(struct round_keys) <= sizeof((struct sealer){0}.cipher), "no room");

/* The compiler uses none of zmm16 to zmm28, and a restore zeroes them all. The first twelve hold
 * the sealer's 768 bytes, and the last is not zero while they do. */
_Static_assert(sizeof((struct sealer){0}.cipher) == 12 * 64, "twelve registers");
#define FOR_EACH_REGISTER(instruction) \
    ".irp n,16,17,18,19,20,21,22,23,24,25,26,27\n" instruction "\n.endr\n"

static bool take_from_registers(struct sealer *sealer)
{
    unsigned held;

    __asm__ volatile(FOR_EACH_REGISTER("vmovdqa64 %%zmm\\n, (\\n - 16) * 64(%2)") //
                     "vmovd %%xmm28, %0"
                     : "=r"(held), "=m"(sealer->cipher)
                     : "r"(sealer->cipher));
    return held != 0;
}

static void put_in_registers(const struct sealer *sealer)
{
    __asm__ volatile(FOR_EACH_REGISTER("vmovdqa64 (\\n - 16) * 64(%0), %%zmm\\n") //
                     "vmovd %1, %%xmm28"
                     :
                     : "r"(sealer->cipher), "r"(1), "m"(sealer->cipher));
}

static void expand_keys(struct round_keys *keys)
{
    unsigned char key[32];

    virtine_read_secret(SEALING_HALF, key);
    aesni_set_encrypt_key(key, 256, &keys->sealing);
    aesni_set_decrypt_key(key, 256, &keys->opening);
    virtine_read_secret(RANDOM_HALF, key);
    aesni_set_encrypt_key(key, 256, &keys->tweak);
}

static void run_xts(void *cipher, bool opening, const void *nonce, void *out, const void *in,
                    size_t size)
{
    const struct round_keys *keys = cipher;

    if (opening)
        aesni_xts_256_decrypt_avx512(in, out, size, &keys->opening, &keys->tweak, nonce);
    else
        aesni_xts_256_encrypt_avx512(in, out, size, &keys->sealing, &keys->tweak, nonce);
}

void sealer_resume(struct sealer *sealer)
{
    if (!aesni_xts_avx512_eligible()) {
        sealer_init(sealer);
        return;
    }
    if (!take_from_registers(sealer))
        expand_keys((struct round_keys *)sealer->cipher);
    sealer->run = run_xts;
    sealer->seals = 0;
}

void sealer_suspend(const struct sealer *sealer)
{
    if (sealer->run == run_xts)
        put_in_registers(sealer);
}
