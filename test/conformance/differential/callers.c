/*
 * The sequences of programs that encrypt messages. A session seals a few messages and opens them
 * again, so that decryption meets good tags and padding as well as bad.
 */
#include "callers.h"

#include <string.h>

enum {
    MESSAGES = 3
};

/* What a message has been turned into so far. */
static uint8_t result[MAX_LENGTH + MAX_GROWTH];
static size_t result_length;

const struct outcome *set_param(const struct session *session, struct param param)
{
    return call_noisily(session->family, (struct call){SET, .params = {param}});
}

const struct outcome *get_param(const struct session *session, struct param param)
{
    return call_noisily(session->family, (struct call){GET, .params = {param}});
}

static void init(const struct session *session, enum direction direction, const uint8_t *key,
                 const uint8_t *iv)
{
    call_noisily(session->family, (struct call){INIT, direction, key, iv});
}

const struct outcome *transform(const struct session *session, struct call call)
{
    const struct outcome *outcome = call_noisily(session->family, call);
    size_t written = outcome->succeeded && outcome->out ? outcome->written : 0;

    if (written > 0 && written <= sizeof(result) - result_length) {
        memcpy(result + result_length, outcome->out, written);
        result_length += written;
    }
    return outcome;
}

static void feed(const struct session *session, struct span data, bool split, bool is_aad)
{
    do {
        size_t piece = split && !one_in(3) ? some_length() : data.size;
        struct call call = {UPDATE, .in = data.bytes,
                            .length = piece < data.size ? piece : data.size};

        call.output = is_aad ? NO_OUTPUT : ONE_OF(APART, IN_PLACE);
        if (call.output == IN_PLACE && is_left_out(&call))
            call.output = APART;
        transform(session, call);
        data = (struct span){data.bytes + call.length, data.size - call.length};
    } while (data.size > 0);
}

struct span input_of(const struct message *message, enum direction direction)
{
    return direction == ENCRYPT ? (struct span){message->plain, message->length}
                                : (struct span){message->sealed, message->sealed_length};
}

/* `openssl enc`, CMS and the like. The option is no padding, or for CFB1 lengths in bits. */
static void start_plain(const struct session *session, enum direction direction, const uint8_t *iv)
{
    static const char *const cts_modes[] = {"CS1", "CS2", "CS3"};

    call_noisily(session->family, (struct call){START, direction, one_in(2) ? NULL : session->key,
                                                one_in(2) ? NULL : iv});
    init(session, UNSTATED, session->key, NULL);
    if (session->option && session->family == CFB1)
        set_param(session, number_param(OSSL_CIPHER_PARAM_USE_BITS, 1));
    else if (session->option)
        set_param(session, number_param(OSSL_CIPHER_PARAM_PADDING, 0));
    if (session->family == CTS) {
        const char *mode = cts_modes[session->key[0] % COUNT(cts_modes)];
        set_param(session, (struct param){OSSL_CIPHER_PARAM_CTS_MODE, OSSL_PARAM_UTF8_STRING, 3,
                                          .bytes = (const uint8_t *)mode, .readable = 4});
    }
}

static void process_plain(const struct session *session, enum direction direction,
                          struct message *message)
{
    enum family family = session->family;
    bool whole_blocks = family == STITCHED || (family != CFB1 && session->option);

    if (direction == ENCRYPT && whole_blocks)
        message->length -= message->length % BLOCK;
    init(session, direction, one_in(4) ? session->key : NULL, message->iv);
    feed(session, input_of(message, direction), family & GENERIC, false);
    transform(session, (struct call){FINAL});
    if (one_in(4))
        get_param(session, bytes_param(OSSL_CIPHER_PARAM_UPDATED_IV, message->iv, BLOCK));
}

static void choose_lengths(struct session *session)
{
    if (one_in(2))
        return;
    if (session->family == GCM) {
        session->iv_length = one_in(2) ? 12 : 1 + below(MAX_IV);
        session->tag_length = 1 + below(BLOCK);
    } else if (session->family == CCM) {
        session->iv_length = 7 + below(7);
        session->tag_length = 4 + 2 * below(7);
    } else if (session->family == OCB) {
        session->iv_length = 1 + below(15);
        session->tag_length = 1 + below(BLOCK);
    }
}

void start_aead(const struct session *session, enum direction direction, const uint8_t *iv)
{
    call_noisily(session->family, (struct call){START, direction});
    set_param(session, number_param(OSSL_CIPHER_PARAM_IVLEN, session->iv_length));
    if (session->family & (CCM | OCB))
        set_param(session, bytes_param(OSSL_CIPHER_PARAM_AEAD_TAG, NULL, session->tag_length));
    init(session, UNSTATED, session->key, one_in(2) ? iv : NULL);
}

/* QUIC turns a context round without giving it a key. */
static void start_or_turn(const struct session *session, enum direction direction,
                          const uint8_t *iv)
{
    if (direction == ENCRYPT || one_in(2))
        start_aead(session, direction, iv);
}

static void set_tag(const struct session *session, const struct message *message)
{
    set_param(session, bytes_param(OSSL_CIPHER_PARAM_AEAD_TAG, message->tag, session->tag_length));
}

static void get_tag(const struct session *session, struct message *message)
{
    const struct outcome *outcome = get_param(
        session, bytes_param(OSSL_CIPHER_PARAM_AEAD_TAG, message->tag, session->tag_length));

    if (outcome->succeeded)
        memcpy(message->tag, outcome->params[0].buffer.bytes, session->tag_length);
}

/*
 * TLS 1.3 as it stands; QUIC with split data; OpenVPN with the option, a tag set after the data;
 * `openssl speed` with a key for each message.
 */
static void process_aead(const struct session *session, enum direction direction,
                         struct message *message)
{
    bool streams = session->family & (GCM | OCB);
    bool late_tag = streams && session->option;
    struct span data = input_of(message, direction);

    init(session, direction, session->family == SIV || one_in(5) ? session->key : NULL,
         message->iv);
    if (direction == DECRYPT && !late_tag)
        set_tag(session, message);
    if (session->family == CCM)
        transform(session, (struct call){UPDATE, .length = data.size, .output = NO_OUTPUT});
    if (message->aad_length > 0 || (session->family != SIV && one_in(2)))
        feed(session, (struct span){message->aad, message->aad_length}, streams && one_in(3), true);
    if (data.size > 0 || one_in(2))
        feed(session, data, streams && one_in(3), false);
    if (direction == DECRYPT && late_tag)
        set_tag(session, message);
    if (!transform(session, (struct call){FINAL, .output = APART})->succeeded)
        result_length = 0;
    if (direction == ENCRYPT)
        get_tag(session, message);
}

static void start_ssh(const struct session *session, enum direction direction, const uint8_t *iv)
{
    struct param whole_iv = bytes_param(OSSL_CIPHER_PARAM_AEAD_TLS1_IV_FIXED, iv, 12);

    whole_iv.size = SIZE_MAX;
    call_noisily(session->family, (struct call){START, direction, NULL, iv});
    set_param(session, whole_iv);
    init(session, UNSTATED, session->key, NULL);
}

static void process_ssh(const struct session *session, enum direction direction,
                        struct message *message)
{
    struct span data = input_of(message, direction);

    get_param(session, bytes_param(OSSL_CIPHER_PARAM_AEAD_TLS1_GET_IV_GEN, message->iv, 1));
    if (direction == DECRYPT)
        set_tag(session, message);
    transform(session,
              (struct call){ONE_SHOT, .in = message->aad, .length = 4, .output = NO_OUTPUT});
    transform(session, (struct call){ONE_SHOT, .in = data.bytes, .length = data.size});
    transform(session, (struct call){ONE_SHOT, .output = NO_OUTPUT});
    if (direction == ENCRYPT)
        get_tag(session, message);
}

static const struct caller plain_caller = {EVERY_FAMILY & ~AEAD, NULL, start_plain, process_plain};
static const struct caller aead_caller = {AEAD, choose_lengths, start_or_turn, process_aead};
static const struct caller ssh_caller = {GCM, NULL, start_ssh, process_ssh};

static const struct caller *some_caller(enum family family)
{
    static const struct caller *const callers[] = {
        &plain_caller,    &aead_caller,    &aead_caller,         &ssh_caller,
        &tls_aead_caller, &tls_mac_caller, &tls_stitched_caller, &tls_stitched_caller,
    };
    for (;;) {
        const struct caller *caller = callers[below(COUNT(callers))];
        if (caller->families & family)
            return caller;
    }
}

static void damage(struct message *message)
{
    if (message->sealed_length == 0 || one_in(3))
        message->tag[one_in(2) ? 0 : below(BLOCK)] ^= 1;
    else if (one_in(4))
        message->sealed_length--;
    else
        message->sealed[message->sealed_length - 1 - below(2 * BLOCK) % message->sealed_length] ^=
            1;
}

static void run_session(const struct caller *caller, const struct session *session,
                        struct message *messages, size_t count)
{
    caller->start(session, ENCRYPT, messages->iv);
    for (struct message *message = messages; message < messages + count; message++) {
        result_length = 0;
        caller->process(session, ENCRYPT, message);
        memcpy(message->sealed, result, result_length);
        message->sealed_length = result_length < MAX_LENGTH ? result_length : MAX_LENGTH;
    }
    caller->start(session, DECRYPT, messages->iv);
    for (struct message *message = messages; message < messages + count; message++) {
        if (one_in(4))
            damage(message);
        result_length = 0;
        caller->process(session, DECRYPT, message);
        tally.round_trips += result_length >= BLOCK && result_length == message->length &&
                             memcmp(result, message->plain, result_length) == 0;
    }
}

void imitate_a_caller(enum family family)
{
    static struct message messages[MESSAGES];
    const struct caller *caller = some_caller(family);
    struct session session = {family, .iv_length = 12, .tag_length = BLOCK};
    size_t count = 1 + below(MESSAGES);

    session.key = some_key_or_iv();
    session.option = one_in(2);
    if (caller->prepare)
        caller->prepare(&session);
    for (struct message *message = messages; message < messages + count; message++) {
        message->iv = some_key_or_iv();
        message->aad = some_bytes();
        message->aad_length = one_in(2) ? ONE_OF(0, 4, 5, 13) : some_length();
        message->plain = some_bytes();
        message->length = some_length();
        memset(message->tag, 0, sizeof(message->tag));
    }
    run_session(caller, &session, messages, count);
}
