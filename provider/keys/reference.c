#include "reference.h"

#include <string.h>

#include <openssl/evp.h>

#include "guest-crypto/keys/protocol.h"

#define VERSION 1
#define PATH_OFFSET (1 + KEY_FINGERPRINT_BYTES)
#define MOST_DIGITS ((size_t)(REFERENCE_MOST_BYTES + 2) / 3 * 4)

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct lines {
    reference_line_reader *read;
    void *source;
    char buffer[256];
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Returns NULL at the end. A long line comes in pieces. */
static const char *next_line(struct lines *lines)
{
    const char *line = lines->buffer;

    if (lines->read(lines->source, lines->buffer, sizeof lines->buffer) <= 0)
        return NULL;
    if (starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    return line + strspn(line, BLANKS);
}

static const char *skip_to(struct lines *lines, const char *start)
{
    const char *line;

    do
        line = next_line(lines);
    while (line != NULL && !starts_with(line, start));
    return line;
}

/* These return the flaw, or NULL. */

static const char *decode(const unsigned char *bytes, size_t size, struct reference *reference)
{
    if (size > 0 && bytes[0] != VERSION)
        return "is of a version that this release does not know; upgrade openssl-virtine";
    if (size <= PATH_OFFSET || size > REFERENCE_MOST_BYTES || bytes[PATH_OFFSET] != '/' ||
        memchr(bytes + PATH_OFFSET, '\0', size - PATH_OFFSET) != NULL)
        return "is damaged: it holds no absolute path";
    memcpy(reference->fingerprint, bytes + 1, KEY_FINGERPRINT_BYTES);
    memcpy(reference->path, bytes + PATH_OFFSET, size - PATH_OFFSET);
    reference->path[size - PATH_OFFSET] = '\0';
    return NULL;
}

static const char *read_body(struct lines *lines, struct reference *reference)
{
    unsigned char digits[MOST_DIGITS + 1], bytes[MOST_DIGITS / 4 * 3];
    size_t count = 0, padding = 0;
    const char *line;

    while ((line = next_line(lines)) != NULL && !starts_with(line, "-----")) {
        for (; *line != '\0'; line++) {
            if (strchr(BLANKS, *line) != NULL)
                continue;
            if (count == MOST_DIGITS) {
                skip_to(lines, "-----END ");
                return "is damaged: it is too long";
            }
            digits[count++] = (unsigned char)*line;
        }
    }
    if (line == NULL || !starts_with(line, "-----END " KEY_REFERENCE_LABEL "-----"))
        return "is damaged: its END line is missing";
    digits[count] = '\0';
    while (padding < 2 && padding < count && digits[count - 1 - padding] == '=')
        padding++;
    if (count % 4 != 0 ||
        EVP_DecodeBlock(bytes, digits, (int)count) < (int)(count / 4 * 3 - padding))
        return "is damaged: it is not base64";
    return decode(bytes, count / 4 * 3 - padding, reference);
}

bool reference_read(reference_line_reader *read_line, void *source, struct reference *reference)
{
    struct lines lines = {.read = read_line, .source = source};
    const char *line = skip_to(&lines, "-----BEGIN ");
    bool ours = line != NULL && starts_with(line, "-----BEGIN " KEY_REFERENCE_LABEL "-----");

    if (ours)
        reference->flaw = read_body(&lines, reference);
    else if (line != NULL)
        skip_to(&lines, "-----END ");
    explicit_bzero(lines.buffer, sizeof lines.buffer); /* it may have been an ordinary key */
    return ours;
}

size_t reference_encode(const struct reference *reference,
                        unsigned char bytes[REFERENCE_MOST_BYTES])
{
    size_t length = strlen(reference->path);

    bytes[0] = VERSION;
    memcpy(bytes + 1, reference->fingerprint, KEY_FINGERPRINT_BYTES);
    memcpy(bytes + PATH_OFFSET, reference->path, length);
    return PATH_OFFSET + length;
}
