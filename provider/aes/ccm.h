/* The calls around CCM's one update, which the host answers so that a record takes one crossing.
 *
 * Each returns true if OpenSSL is sure to accept the call, which is then put off; otherwise it has
 * done nothing.
 */
#ifndef PROVIDER_AES_CCM_H
#define PROVIDER_AES_CCM_H

#include "script.h"

/* Giving the message's length or its associated data, or a final that has nothing left to do. */
bool aes_ccm_defer_data(struct aes_context *context, struct aes_step step, const void *input);

/* Setting the tag to check, or only the tag's length. `script` holds the call. */
bool aes_ccm_defer_set_tag(struct aes_context *context, const struct aes_script *script,
                           const OSSL_PARAM *tag);

/* Getting the tag, if the update brought it. `tag` has a buffer. */
bool aes_ccm_defer_get_tag(struct aes_context *context, OSSL_PARAM *tag);

/* After an init that was put off. */
void aes_ccm_note_init(struct aes_context *context, bool has_iv);

#endif
