/* A quicker sealer, for the AES guest, where sealing is a large part of a short call.
 *
 * OpenSSL has VAES code for XTS and not for CTR. So on a CPU with VAES this seals with AES-256-XTS,
 * the nonce being the tweak, and keeps the round keys in vector registers from one call to the
 * next. On other CPUs it is the usual sealer.
 */
#ifndef AES_SEALER_H
#define AES_SEALER_H

#include "../seal.h"

/* In place of sealer_init(). It comes before any of OpenSSL's code in every call. */
void sealer_resume(struct sealer *sealer);

/* None of OpenSSL's code may run between this and the next sealer_resume(). */
void sealer_suspend(const struct sealer *sealer);

#endif
