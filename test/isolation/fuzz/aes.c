/* An application uses EVP in any order, with buffers no larger than OpenSSL's own provider needs,
 * and believes every length that it is told. The guest lies. */
#include <openssl/err.h>
#include <openssl/evp.h>

#include "guest-crypto/aes/protocol.h"
#include "mock_guest.h"

#define BLOCK 16
#define MOST_CIPHERS 64
#define MOST_ACTIONS 40
#define MOST_BYTES 160 /* of an IV, a tag or a parameter; above every limit */
#define CHUNK (256 * 1024)

/* What the application knows without the guest's word. */
struct app {
    EVP_CIPHER_CTX *context;
    int mode;
    size_t block, iv_size;
    bool encrypts, counts_bits, in_tls;
    bool initialised;  /* the last init succeeded */
    bool whole_blocks; /* since the last init, and nothing has failed */
};

static struct input input;
static EVP_CIPHER *ciphers[MOST_CIPHERS];
static size_t cipher_count;

/* Both entry points end in the script, the state and the data. */
static void write_reply(const struct virtine_arg *args, unsigned count)
{
    const struct virtine_stream *script = args[count - 3].data, *data = args[count - 1].data;
    struct aes_reply *reply = script->out;
    unsigned char *bytes = script->out;

    if (script->out_size < sizeof *reply)
        return;
    reply->succeeded = take_below(&input, 8) != 7;
    reply->output_size = take_claim(&input, data != NULL ? data->out_size : 0);
    reply->view.flags = (uint16_t)take(&input, 2);
    reply->view.tag_size = (uint8_t)take(&input, 1);
    for (size_t i = 0; (unsigned char *)&reply->results[i + 1] <= bytes + script->out_size; i++) {
        struct aes_result *result = &reply->results[i];
        uint64_t number = take_claim(&input, 8);

        result->return_size = take_claim(&input, 16);
        result->written = take_claim(&input, result->return_size);
        memset(result->data, 'x', sizeof result->data);
        memcpy(result->data, &number, sizeof number);
    }
    for (size_t edits = take_below(&input, 4); edits > 0; edits--) {
        size_t offset = take_below(&input, script->out_size);

        bytes[offset] = (unsigned char)take(&input, 1);
    }
}

static int control(struct app *app, int type, int number, void *pointer)
{
    return EVP_CIPHER_CTX_ctrl(app->context, type, number, pointer);
}

static bool set_number(struct app *app, const char *key, size_t number)
{
    OSSL_PARAM params[] = {OSSL_PARAM_size_t(key, &number), OSSL_PARAM_END};

    return EVP_CIPHER_CTX_set_params(app->context, params);
}

static void init(struct app *app)
{
    size_t key_size = (size_t)EVP_CIPHER_get_key_length(EVP_CIPHER_CTX_get0_cipher(app->context));
    unsigned char *key = take_flag(&input) ? NULL : filled(key_size, 1);
    unsigned char *iv = take_flag(&input) ? NULL : filled(app->iv_size, 2);

    app->encrypts = take_flag(&input);
    app->initialised = EVP_CipherInit_ex2(app->context, NULL, key, iv, app->encrypts, NULL);
    app->whole_blocks = app->initialised;
    free(key);
    free(iv);
}

static size_t output_room(const struct app *app, size_t size)
{
    bool exact = app->whole_blocks && !app->in_tls && size % BLOCK == 0;

    if (app->mode == EVP_CIPH_WRAP_MODE)
        return app->whole_blocks && !app->encrypts ? size : (size + 7) / 8 * 8 + 8;
    return app->block == 1 || exact ? size : size + BLOCK;
}

static void update(struct app *app)
{
    size_t kind = take_below(&input, 64), size = take_below(&input, 100);
    size_t bytes, room;
    unsigned char *in, *out;
    int length = 0;
    bool done;

    size = kind % 4 == 0 ? size : size * BLOCK + (kind == 63 && size < 2 ? CHUNK + BLOCK : 0);
    bytes = app->counts_bits ? (size + 7) / 8 : size;
    room = output_room(app, bytes);
    out = filled(room, 3);
    in = take_flag(&input) ? out : filled(bytes, 4);
    if (kind % 8 == 1)
        done = (length = EVP_Cipher(app->context, out, in, (unsigned)size)) > 0 && size > 0;
    else
        done = EVP_CipherUpdate(app->context, kind % 8 == 2 ? NULL : out, &length, in, (int)size);
    if (done && kind % 8 != 2)
        require(length >= 0 && (size_t)length <= (app->counts_bits ? 8 * room : room));
    app->whole_blocks &= done && size % BLOCK == 0;
    if (in != out)
        free(in);
    free(out);
}

static void finish(struct app *app)
{
    size_t room = app->block == BLOCK ? BLOCK : 0;
    unsigned char *out = filled(room, 3);
    int length = 0;

    if (EVP_CipherFinal_ex(app->context, out, &length))
        require(length >= 0 && (size_t)length <= room);
    free(out);
}

static void set_iv_size(struct app *app)
{
    size_t size = 1 + take_below(&input, MOST_BYTES);
    bool varies = app->mode == EVP_CIPH_GCM_MODE || app->mode == EVP_CIPH_CCM_MODE ||
                  app->mode == EVP_CIPH_OCB_MODE;

    if ((control(app, EVP_CTRL_AEAD_SET_IVLEN, (int)size, NULL) > 0 && varies) ||
        size > app->iv_size)
        app->iv_size = size;
}

static void set_option(struct app *app)
{
    bool on = take_flag(&input);

    app->whole_blocks = false;
    if (take_flag(&input))
        EVP_CIPHER_CTX_set_padding(app->context, on);
    else
        app->counts_bits = set_number(app, "use-bits", on) && on &&
                           strstr(EVP_CIPHER_CTX_get0_name(app->context), "CFB1") != NULL;
}

static void control_with_bytes(struct app *app)
{
    static const int types[] = {EVP_CTRL_AEAD_SET_TAG,     EVP_CTRL_AEAD_GET_TAG,
                                EVP_CTRL_AEAD_SET_MAC_KEY, EVP_CTRL_AEAD_SET_IV_FIXED,
                                EVP_CTRL_GCM_SET_IV_INV,   EVP_CTRL_GCM_IV_GEN};
    int type = types[take_below(&input, COUNT(types))];
    size_t size = take_below(&input, MOST_BYTES);
    bool whole_iv =
        size == 0 && (type == EVP_CTRL_AEAD_SET_IV_FIXED || type == EVP_CTRL_GCM_IV_GEN);
    unsigned char *bytes = filled(whole_iv ? app->iv_size : size, 5);

    control(app, type, whole_iv ? -1 : (int)size, bytes);
    free(bytes);
}

static void get_param(struct app *app)
{
    static const char *const keys[] = {"iv",  "updated-iv", "tag",      "taglen",
                                       "num", "padding",    "cts_mode", "tls-mac"};
    OSSL_PARAM params[2] = {{keys[take_below(&input, COUNT(keys))], .return_size = SIZE_MAX}};
    unsigned type = params->data_type = (unsigned)take_below(&input, OSSL_PARAM_OCTET_PTR + 1);
    bool pointer = type == OSSL_PARAM_OCTET_PTR || type == OSSL_PARAM_UTF8_PTR;
    size_t size = params->data_size = take_below(&input, MOST_BYTES);
    unsigned char *data = params->data = filled(pointer ? sizeof(void *) : size, pointer ? 0 : 6);

    if (EVP_CIPHER_CTX_get_params(app->context, params) && OSSL_PARAM_modified(params)) {
        if (pointer && *(void **)data != NULL)
            free(memcpy(filled(params->return_size, 0), *(void **)data, params->return_size));
        require(pointer || params->return_size <= size);
    }
    free(data);
}

/* As libssl does it. It skips the explicit IV of a record that it has decrypted, and reads on for
 * as many bytes as it is told. */
static void tls_record(struct app *app)
{
    bool aead = app->mode == EVP_CIPH_GCM_MODE || app->mode == EVP_CIPH_CCM_MODE;
    size_t size = 32 + take_below(&input, 100), explicit_iv = aead ? 8 : BLOCK, room;
    unsigned char header[EVP_AEAD_TLS1_AAD_LEN] = {0}, *record;
    int pad, length = 0;

    if (!app->initialised || (!aead && app->mode != EVP_CIPH_CBC_MODE) ||
        strstr(EVP_CIPHER_CTX_get0_name(app->context), "CTS") != NULL)
        return;
    app->whole_blocks = false;
    app->in_tls = true;
    header[EVP_AEAD_TLS1_AAD_LEN - 1] = (unsigned char)size;
    pad = aead || set_number(app, "tls-version", 0x303) ? 1 : -1;
    if (pad > 0 && (EVP_CIPHER_get_flags(EVP_CIPHER_CTX_get0_cipher(app->context)) &
                    EVP_CIPH_FLAG_AEAD_CIPHER) != 0)
        pad = control(app, EVP_CTRL_AEAD_TLS1_AAD, EVP_AEAD_TLS1_AAD_LEN, header);
    else if (pad > 0 && !set_number(app, "tls-mac-size", take_below(&input, 80)))
        pad = -1;
    if (pad <= 0)
        return;
    require(pad <= BLOCK + EVP_MAX_MD_SIZE);
    record = filled(room = output_room(app, size), 7);
    if (EVP_CipherUpdate(app->context, record, &length, record, (int)size))
        require(length >= 0 && (size_t)length <= (app->encrypts ? room : size - explicit_iv));
    free(record);
}

static void tls_records_at_once(struct app *app)
{
    size_t size = 4096 + take_below(&input, 256);
    unsigned char header[EVP_AEAD_TLS1_AAD_LEN] = {0};
    EVP_CTRL_TLS1_1_MULTIBLOCK_PARAM job = {.inp = header, .len = size, .interleave = 4};
    int room = control(app, EVP_CTRL_TLS1_1_MULTIBLOCK_AAD, sizeof job, &job);

    if (room <= 0 || room > CHUNK)
        return;
    job.inp = filled(size, 8);
    job.out = filled((size_t)room, 9);
    require(control(app, EVP_CTRL_TLS1_1_MULTIBLOCK_ENCRYPT, sizeof job, &job) <= room);
    free((void *)job.inp);
    free(job.out);
}

static void replace_by_copy(struct app *app)
{
    EVP_CIPHER_CTX *copy = EVP_CIPHER_CTX_new();

    if (EVP_CIPHER_CTX_copy(copy, app->context)) {
        EVP_CIPHER_CTX_free(app->context);
        app->context = copy;
    } else {
        EVP_CIPHER_CTX_free(copy);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(EVP_CIPHER_get0_name(*(EVP_CIPHER **)a), EVP_CIPHER_get0_name(*(EVP_CIPHER **)b));
}

static void keep_cipher(EVP_CIPHER *cipher, void *unused)
{
    (void)unused;
    require(cipher_count < MOST_CIPHERS && EVP_CIPHER_up_ref(cipher));
    ciphers[cipher_count++] = cipher;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const actions[])(struct app *) = {
        init,
        update,
        update,
        finish,
        set_iv_size,
        set_option,
        get_param,
        tls_record,
        replace_by_copy,
        control_with_bytes,
        tls_records_at_once,
    };
    struct app app = {.context = EVP_CIPHER_CTX_new(), .encrypts = true};
    const EVP_CIPHER *cipher;

    if (cipher_count == 0) {
        require(mock_guest_load_provider(&input, write_reply) != NULL);
        EVP_CIPHER_do_all_provided(NULL, keep_cipher, NULL);
        require(cipher_count > 0);
        qsort((void *)ciphers, cipher_count, sizeof(EVP_CIPHER *), by_name);
    }
    input = (struct input){data, size};
    cipher = ciphers[take_below(&input, cipher_count)];
    app.mode = EVP_CIPHER_get_mode(cipher);
    app.block = (size_t)EVP_CIPHER_get_block_size(cipher);
    app.iv_size = (size_t)EVP_CIPHER_get_iv_length(cipher);
    if (EVP_CipherInit_ex2(app.context, cipher, NULL, NULL, app.encrypts, NULL)) {
        for (int count = 0; count < MOST_ACTIONS && input.left > 0; count++)
            actions[take_below(&input, COUNT(actions))](&app);
    }
    EVP_CIPHER_CTX_free(app.context);
    ERR_clear_error();
    return 0;
}
