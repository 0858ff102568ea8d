/* The doctor's checks of the machine. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stdbool.h>

void check_cpu(void);

/* Returns whether this user can make a virtual machine. */
bool check_kvm(void);

#endif
