/* Duktape, set up to run scripts. This is ordinary C, with nothing in it about virtines. */
#ifndef ENGINE_H
#define ENGINE_H

#include <duktape.h>

/* Returns a new engine, whose scripts have print() and base64(). NULL if memory runs out. */
duk_context *engine_start(void);

/* Returns the value of the script as text, which lasts as long as the engine. Sets `*threw` if
 * the value is an exception. */
const char *engine_run(duk_context *engine, const char *script, int *threw);

#endif
