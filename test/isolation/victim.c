#include "victim.h"

#include <signal.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
    int channel;
    EVP_CIPHER *cipher;
    EVP_CIPHER_CTX *context;
    struct material material;
    unsigned char ciphertext[MESSAGE_SIZE + MOST_GROWTH], tag[TAG_SIZE];
    unsigned char decrypted[MESSAGE_SIZE + MOST_GROWTH];
    int size;
};

/* The kernel copies it, so it passes through no register. */
static void fetch_material(struct run *run)
{
    assert_int_equal(recv(run->channel, &run->material, sizeof run->material, MSG_PEEK),
                     sizeof run->material);
}

/* At once: a polling guest must not have the time to park and be restored. */
static void wipe_and_stop(struct run *run)
{
    explicit_bzero(&run->material, sizeof run->material);
    explicit_bzero(run->decrypted, sizeof run->decrypted);
    raise(SIGSTOP);
    fetch_material(run);
}

static bool is_stitched(const struct run *run)
{
    return strstr(EVP_CIPHER_get0_name(run->cipher), "HMAC") != NULL;
}

static bool has_tag(const struct run *run)
{
    return (EVP_CIPHER_get_flags(run->cipher) & EVP_CIPH_FLAG_AEAD_CIPHER) != 0 &&
           !is_stitched(run);
}

static bool takes_one_update(const struct run *run)
{
    int mode = EVP_CIPHER_get_mode(run->cipher);

    return mode == EVP_CIPH_CCM_MODE || mode == EVP_CIPH_XTS_MODE || mode == EVP_CIPH_WRAP_MODE ||
           strstr(EVP_CIPHER_get0_name(run->cipher), "SIV") != NULL ||
           strstr(EVP_CIPHER_get0_name(run->cipher), "CTS") != NULL;
}

static void control(struct run *run, int type, int size, void *bytes)
{
    assert_openssl(EVP_CIPHER_CTX_ctrl(run->context, type, size, bytes) > 0);
}

static void set_key(struct run *run, bool encrypt)
{
    assert_openssl(EVP_CipherInit_ex2(run->context, run->cipher, NULL, NULL, encrypt, NULL));
    if (EVP_CIPHER_get_mode(run->cipher) == EVP_CIPH_CCM_MODE) {
        control(run, EVP_CTRL_AEAD_SET_IVLEN, 12, NULL);
        control(run, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, NULL);
    }
    assert_openssl(
        EVP_CipherInit_ex2(run->context, NULL, run->material.key, run->material.iv, encrypt, NULL));
    if (is_stitched(run))
        control(run, EVP_CTRL_AEAD_SET_MAC_KEY, sizeof run->material.mac_key,
                run->material.mac_key);
    if (has_tag(run) && !encrypt)
        control(run, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, run->tag);
}

static void encrypt(struct run *run, size_t start, size_t end)
{
    int size;

    assert_openssl(EVP_EncryptUpdate(run->context, run->ciphertext + run->size, &size,
                                     run->material.plaintext + start, (int)(end - start)));
    run->size += size;
}

static void take_steps(struct run *run)
{
    int size, end;

    fetch_material(run);
    set_key(run, true);
    wipe_and_stop(run);
    encrypt(run, 0, takes_one_update(run) ? MESSAGE_SIZE : FIRST_PART);
    wipe_and_stop(run);
    if (!takes_one_update(run))
        encrypt(run, FIRST_PART, MESSAGE_SIZE);
    wipe_and_stop(run);
    assert_openssl(EVP_EncryptFinal_ex(run->context, run->ciphertext + run->size, &end));
    run->size += end;
    if (has_tag(run))
        control(run, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, run->tag);
    wipe_and_stop(run);

    set_key(run, false);
    wipe_and_stop(run);
    assert_openssl(
        EVP_DecryptUpdate(run->context, run->decrypted, &size, run->ciphertext, run->size));
    wipe_and_stop(run);
    assert_openssl(EVP_DecryptFinal_ex(run->context, run->decrypted + size, &end));
    assert_int_equal(size + end, MESSAGE_SIZE);
    wipe_and_stop(run);
    EVP_CIPHER_CTX_free(run->context);
    wipe_and_stop(run);
}

/* A child has the same sealing key, and can read it without leaving a copy here. */
static void send_sealing_key(int channel, OSSL_LIB_CTX *library)
{
    pid_t child;

    assert_openssl(encrypt_once(library, "AES-128-CTR", 0));
    child = start_child();
    if (child == 0) {
        unsigned char secret[SECRET_SIZE];

        assert_openssl(encrypt_once(library, "AES-128-CTR", 0));
        read_secret_from_kvm(secret);
        assert_int_equal(send(channel, secret, sizeof secret, 0), sizeof secret);
        _exit(0);
    }
    finish_child(child);
}

static void be_victim(int channel, const char *cipher, int crossing)
{
    OSSL_LIB_CTX *library = crossing != WITHOUT_THE_PROVIDER ? load(crossing) : NULL;
    struct run run = {channel, EVP_CIPHER_fetch(library, cipher, NULL), EVP_CIPHER_CTX_new(),
                      .size = 0};

    assert_openssl(run.cipher);
    if (library != NULL)
        send_sealing_key(channel, library);
    raise(SIGSTOP);
    take_steps(&run);
    _exit(0);
}

static void wait_until_stopped(const struct victim *victim)
{
    int status;

    assert_int_equal(waitpid(victim->pid, &status, WUNTRACED), victim->pid);
    if (!WIFSTOPPED(status))
        fail_msg("the victim ended with status %#x", status);
}

void start_victim(struct victim *victim, const char *cipher, int crossing)
{
    int channel[2];

    *victim = (struct victim){0};
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel), 0);
    victim->pid = start_child();
    if (victim->pid == 0)
        be_victim(channel[1], cipher, crossing);
    wait_until_stopped(victim);
    if (crossing != WITHOUT_THE_PROVIDER)
        assert_int_equal(recv(channel[0], victim->sealing_key, SECRET_SIZE, 0), SECRET_SIZE);
    assert_int_equal(getrandom(&victim->material, sizeof victim->material, 0),
                     sizeof victim->material);
    assert_int_equal(send(channel[0], &victim->material, sizeof victim->material, 0),
                     sizeof victim->material);
    close(channel[0]);
    close(channel[1]);
}

void step_victim(const struct victim *victim)
{
    assert_int_equal(kill(victim->pid, SIGCONT), 0);
    wait_until_stopped(victim);
}

void end_victim(struct victim *victim)
{
    kill(victim->pid, SIGKILL);
    assert_int_equal(waitpid(victim->pid, NULL, 0), victim->pid);
}
