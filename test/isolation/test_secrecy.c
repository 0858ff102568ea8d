/* Once a call has returned, nothing outside the kernel holds a key or what follows from one. */
#define OPENSSL_SUPPRESS_DEPRECATED /* only the old functions give a key schedule */

#include <err.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <openssl/aes.h>
#include <openssl/sha.h>

#include "scan.h"
#include "victim.h"

#define BLOCK AES_BLOCK_SIZE
#define MOST_TRIES 200
#define LINE_SIZE 256

#define KEY "the key"
#define ROUND_KEY "a round key"
#define HASH_KEY "the key of GHASH, CMAC or OCB"
#define DERIVED_KEY "a key of GCM-SIV's message"
#define MAC_KEY "the HMAC key"
#define SEALING_KEY "the sealing key"
#define PLAINTEXT "the plaintext"
#define EARLY_TAG "the tag of the first part"

static const char *const ciphers[] = {
    "AES-256-GCM",          "AES-128-GCM",           "AES-192-CBC",
    "AES-256-ECB",          "AES-256-CTR",           "AES-256-OFB",
    "AES-256-CFB",          "AES-128-CFB1",          "AES-128-CFB8",
    "AES-256-CBC-CTS",      "AES-256-XTS",           "AES-256-CCM",
    "AES-256-OCB",          "AES-256-SIV",           "AES-256-GCM-SIV",
    "AES-256-WRAP",         "AES-256-WRAP-PAD",      "AES-256-WRAP-INV",
    "AES-256-WRAP-PAD-INV", "AES-128-CBC-HMAC-SHA1", "AES-256-CBC-HMAC-SHA256",
};

static size_t cipher_count(void)
{
    return slowdown() > 1 ? 1 : COUNT(ciphers);
}

static AES_KEY add_schedules(struct scan *scan, const char *name, const unsigned char *key,
                             int bits)
{
    size_t size = (size_t)(bits / 32 + 7) * BLOCK;
    AES_KEY forward, backward;

    AES_set_encrypt_key(key, bits, &forward);
    AES_set_decrypt_key(key, bits, &backward);
    scan_add(scan, name, forward.rd_key, size);
    scan_add(scan, name, backward.rd_key, size);
    return forward;
}

/* The zero block, encrypted; and twice that, as the carry-less GHASH code keeps it. */
static void add_hash_key(struct scan *scan, const AES_KEY *schedule)
{
    unsigned char block[BLOCK] = {0}, doubled[BLOCK];

    AES_encrypt(block, block, schedule);
    for (size_t i = 0; i < BLOCK; i++)
        doubled[i] = (unsigned char)(block[i] << 1 | block[(i + 1) % BLOCK] >> 7);
    doubled[0] ^= block[0] >> 7 ? 0xc2 : 0;
    scan_add(scan, HASH_KEY, block, BLOCK);
    scan_add(scan, HASH_KEY, doubled, BLOCK);
}

/* RFC 8452, section 4. */
static void add_derived_keys(struct scan *scan, const AES_KEY *schedule, const unsigned char *nonce)
{
    for (unsigned char counter = 0; counter < 6; counter++) {
        unsigned char block[BLOCK] = {counter};

        memcpy(block + 4, nonce, 12);
        AES_encrypt(block, block, schedule);
        scan_add(scan, DERIVED_KEY, block, 8);
    }
}

/* The key, its two pads, and the states of the hashes after each. */
static void add_mac_key(struct scan *scan, const struct material *material)
{
    scan_add(scan, MAC_KEY, material->mac_key, sizeof material->mac_key);
    for (const char *pad = "\x36\x5c"; *pad != '\0'; pad++) {
        unsigned char block[SHA_CBLOCK];
        SHA256_CTX sha256;
        SHA_CTX sha1;

        for (size_t i = 0; i < sizeof block; i++)
            block[i] =
                (unsigned char)*pad ^ (i < sizeof material->mac_key ? material->mac_key[i] : 0);
        assert_true(SHA1_Init(&sha1) && SHA1_Update(&sha1, block, sizeof block));
        assert_true(SHA256_Init(&sha256) && SHA256_Update(&sha256, block, sizeof block));
        scan_add(scan, MAC_KEY, block, sizeof material->mac_key);
        scan_add(scan, MAC_KEY, &sha1, SHA_DIGEST_LENGTH);
        scan_add(scan, MAC_KEY, sha256.h, sizeof sha256.h);
    }
}

/* With the message's real tag, this one would give the GHASH key away. */
static void add_early_tag(struct scan *scan, const char *cipher, const struct material *material)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    const char *gcm = strstr(cipher, "128") != NULL ? "AES-128-GCM" : "AES-256-GCM";
    unsigned char out[FIRST_PART];
    int size;

    assert_openssl(
        EVP_EncryptInit(context, EVP_get_cipherbyname(gcm), material->key, material->iv));
    assert_openssl(EVP_EncryptUpdate(context, out, &size, material->plaintext, FIRST_PART));
    assert_openssl(EVP_EncryptFinal_ex(context, out, &size));
    assert_openssl(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, out));
    scan_add(scan, EARLY_TAG, out, TAG_SIZE);
    EVP_CIPHER_CTX_free(context);
}

static struct scan *scan_for(const struct victim *victim, const char *cipher)
{
    const struct material *material = &victim->material;
    int bits = (int)strtol(cipher + strlen("AES-"), NULL, 10);
    struct scan *scan = scan_new();

    scan_add(scan, KEY, material->key, sizeof material->key);
    /* XTS and SIV have a second key. */
    for (int i = 0; i < 2; i++) {
        AES_KEY schedule = add_schedules(scan, ROUND_KEY, material->key + i * bits / 8, bits);

        add_hash_key(scan, &schedule);
        add_derived_keys(scan, &schedule, material->iv);
    }
    add_mac_key(scan, material);
    add_early_tag(scan, cipher, material);
    scan_add(scan, PLAINTEXT, material->plaintext, sizeof material->plaintext);
    scan_add(scan, SEALING_KEY, victim->sealing_key, SECRET_SIZE);
    for (size_t half = 0; !is_all(victim->sealing_key, SECRET_SIZE, 0) && half < 2; half++)
        add_schedules(scan, SEALING_KEY, victim->sealing_key + 32 * half, 256);
    return scan;
}

static void assert_nothing_found(const struct scan *scan, const char *cipher, enum step step,
                                 bool in_process)
{
    static const char *const secrets[] = {KEY,     ROUND_KEY,   HASH_KEY,  DERIVED_KEY,
                                          MAC_KEY, SEALING_KEY, EARLY_TAG, PLAINTEXT};

    for (size_t i = 0; i < COUNT(secrets); i++) {
        const char *place = scan_found(scan, secrets[i]);

        if (place == NULL || (strcmp(secrets[i], EARLY_TAG) == 0 && step == ENCRYPTED_FIRST_PART))
            continue;
        /* The caller's own data goes through its registers, as in any copy, and they can be saved
         * on its stack. Both are searched after the virtines' memory. */
        if (strcmp(secrets[i], PLAINTEXT) == 0 &&
            (!in_process || strstr(place, SCAN_REGISTERS) != NULL ||
             strstr(place, "[stack]") != NULL))
            continue;
        fail_msg("%s, after step %d: %s is in %s", cipher, step, secrets[i], place);
    }
}

static void read_line(const char *folder, const char *name, char line[LINE_SIZE])
{
    char path[PATH_MAX];
    FILE *file;

    snprintf(path, sizeof path, "%s/%s", folder, name);
    if ((file = fopen(path, "re")) == NULL)
        err(2, "%s", path);
    assert_non_null(fgets(line, LINE_SIZE, file));
    fclose(file);
}

/* If so, the host has not restored the guest since the last call. */
static bool poller_is_stopped_in_kvm(pid_t pid)
{
    char pattern[64], name[LINE_SIZE], call[LINE_SIZE];
    bool inside = false;
    glob_t threads;

    snprintf(pattern, sizeof pattern, "/proc/%d/task/*", pid);
    assert_int_equal(glob(pattern, 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        read_line(threads.gl_pathv[i], "comm", name);
        if (strcmp(name, "virtine-poller\n") == 0) {
            read_line(threads.gl_pathv[i], "syscall", call);
            inside |= strtol(call, NULL, 10) == SYS_ioctl;
        }
    }
    globfree(&threads);
    return inside;
}

/* Scans after each step in `wanted`, as bits. Returns those at which the guest was polling. */
static unsigned scan_a_victim(const char *cipher, int crossing, unsigned wanted,
                              bool only_if_polling)
{
    unsigned polling = 0;
    struct victim victim;
    struct scan *scan;

    start_victim(&victim, cipher, crossing);
    scan = scan_for(&victim, cipher);
    for (enum step step = 0; wanted >> step != 0; step++) {
        step_victim(&victim);
        polling |= (unsigned)poller_is_stopped_in_kvm(victim.pid) << step;
        if (((only_if_polling ? wanted & polling : wanted) >> step & 1) != 0) {
            scan_process(scan, victim.pid);
            assert_nothing_found(scan, cipher, step, true);
        }
    }
    scan_free(scan);
    end_victim(&victim);
    return polling;
}

static void no_secret_is_left_after_any_call(void **state)
{
    const unsigned crossing_steps =
        1 << KEYED | 1 << ENCRYPTED_FIRST_PART | 1 << KEYED_TO_DECRYPT | 1 << DECRYPTED;
    cpu_set_t cpus;
    bool can_poll;

    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    can_poll = CROSSING == VIRTINE_POLLED && CPU_COUNT(&cpus) > 1 && slowdown() == 1;
    for (size_t i = 0; i < cipher_count(); i++) {
        unsigned caught = scan_a_victim(ciphers[i], CROSSING, (1 << STEPS) - 1, false);

        /* The hard case is a guest that has had to wipe itself. */
        for (int tries = 0; can_poll && (crossing_steps & ~caught) != 0; tries++) {
            if (tries == MOST_TRIES)
                fail_msg("%s: the guest was never caught polling; is a CPU free?", ciphers[i]);
            caught |= scan_a_victim(ciphers[i], CROSSING, crossing_steps & ~caught, true);
        }
    }
}

static void the_same_scan_finds_the_default_providers_keys(void **state)
{
    (void)state;
    for (size_t i = 0; i < cipher_count(); i++) {
        const char *cipher = ciphers[i];
        bool derives_keys = strstr(cipher, "GCM-SIV") != NULL;
        struct victim victim;
        struct scan *scan;

        if (derives_keys && !OPENSSL_VERSION_PREREQ(3, 2))
            continue;
        start_victim(&victim, cipher, WITHOUT_THE_PROVIDER);
        scan = scan_for(&victim, cipher);
        step_victim(&victim);
        scan_process(scan, victim.pid);
        assert_non_null(scan_found(scan, KEY));
        /* GCM-SIV encrypts and hashes with the message's keys, which replace the key's schedule. */
        assert_non_null(scan_found(scan, derives_keys ? DERIVED_KEY : ROUND_KEY));
        if (!derives_keys && (strstr(cipher, "GCM") != NULL || strstr(cipher, "OCB") != NULL))
            assert_non_null(scan_found(scan, HASH_KEY));
        if (strstr(cipher, "HMAC") != NULL)
            assert_non_null(scan_found(scan, MAC_KEY));
        scan_free(scan);
        end_victim(&victim);
    }
}

static bool cores_go_to_the_working_directory(void)
{
    char pattern[LINE_SIZE];

    read_line("/proc/sys/kernel", "core_pattern", pattern);
    return strpbrk(pattern, "/|@") == NULL;
}

static struct scan *scan_core_dump(int crossing)
{
    char folder[] = "/tmp/virtine-core-XXXXXX";
    struct victim victim;
    struct scan *scan;
    glob_t files;
    int status;

    assert_true(mkdtemp(folder) != NULL && chdir(folder) == 0);
    start_victim(&victim, ciphers[0], crossing);
    scan = scan_for(&victim, ciphers[0]);
    for (enum step step = 0; step <= ENCRYPTED; step++)
        step_victim(&victim);
    if (!cores_go_to_the_working_directory()) {
        print_message("Core dumps go to a handler here; scanning what one would hold instead.\n");
        scan_process(scan, victim.pid);
        end_victim(&victim);
    } else {
        const struct rlimit limit = {256 << 20, 256 << 20};

        assert_int_equal(prlimit(victim.pid, RLIMIT_CORE, &limit, NULL), 0);
        assert_true(kill(victim.pid, SIGABRT) == 0 && kill(victim.pid, SIGCONT) == 0);
        assert_true(waitpid(victim.pid, &status, 0) == victim.pid && WCOREDUMP(status));
        assert_int_equal(glob("*", 0, NULL, &files), 0);
        scan_file(scan, files.gl_pathv[0]);
        assert_int_equal(unlink(files.gl_pathv[0]), 0);
        globfree(&files);
    }
    assert_true(chdir("/") == 0 && rmdir(folder) == 0);
    return scan;
}

static void a_core_dump_holds_no_key(void **state)
{
    struct scan *scan = scan_core_dump(CROSSING);

    assert_nothing_found(scan, ciphers[0], ENCRYPTED, false);
    scan_free(scan);
}

static void a_core_dump_holds_the_default_providers_keys(void **state)
{
    struct scan *scan = scan_core_dump(WITHOUT_THE_PROVIDER);

    (void)state;
    assert_non_null(scan_found(scan, KEY));
    assert_non_null(scan_found(scan, ROUND_KEY));
    assert_non_null(scan_found(scan, HASH_KEY));
    scan_free(scan);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH_CROSSINGS(no_secret_is_left_after_any_call),
        cmocka_unit_test(the_same_scan_finds_the_default_providers_keys),
        WITH_BOTH_CROSSINGS(a_core_dump_holds_no_key),
        cmocka_unit_test(a_core_dump_holds_the_default_providers_keys),
    };

    find_module(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
