/* Where the module and the shipped config are: beside virtinectl in a build tree, else installed.
 * Neither need exist. */
#ifndef PATHS_H
#define PATHS_H

const char *module_path(void);
const char *shipped_config_path(void);

#endif
