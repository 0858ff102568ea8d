/* The seeded choices, weighted towards the edges. */
#include "differential.h"

#include <string.h>

enum {
    POOL_STARTS = 65536
};

static uint64_t state;
static size_t slowness; /* makes long inputs rarer where they would take most of the time */
static uint8_t pool[POOL_STARTS + MAX_LENGTH + 2 * MAX_GROWTH];
static uint8_t ending_in_ones[BLOCK + 4 * MAX_IV];

/* SplitMix64, whose output is good from any seed, consecutive ones too. */
static uint64_t next(void)
{
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

__attribute__((constructor)) static void fill_pool(void)
{
    for (size_t i = 0; i < sizeof(pool); i++)
        pool[i] = (uint8_t)next();
    memset(ending_in_ones, 0xff, sizeof(ending_in_ones));
    memcpy(ending_in_ones, pool, BLOCK);
}

void seed_choices(uint64_t seed, enum family family)
{
    slowness = family & (CFB1 | WRAP) ? 8 : 1;
    state = seed;
}

size_t below(size_t limit)
{
    return next() % limit;
}

bool one_in(size_t n)
{
    return below(n) == 0;
}

static size_t near(size_t boundary)
{
    return boundary - 2 * BLOCK + ONE_OF(0, 15, 16, 17, 31, 32, 32, 32, 33, 47, 48, 49, 64);
}

size_t some_length(void)
{
    if (one_in(150 * slowness))
        return near(CHUNK * ONE_OF(1, 1, 2)) + (one_in(3) ? below(CHUNK / 2) : 0);
    if (one_in(12 * slowness))
        return one_in(3) ? below(20000) : near(1024 * ONE_OF(1, 2, 3, 4, 6, 8, 12, 16, 32, 64));
    if (one_in(6))
        return one_in(2) ? below(1500) : near(ONE_OF(64, 128, 256, 512));
    return one_in(3) ? BLOCK * below(5) : below(70);
}

const uint8_t *some_bytes(void)
{
    return pool + below(POOL_STARTS);
}

/* A run of ones makes a counter carry, and gives XTS two equal keys. */
const uint8_t *some_key_or_iv(void)
{
    return one_in(10) ? ending_in_ones + below(BLOCK + 1) : some_bytes();
}
