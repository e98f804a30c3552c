/* Tells the recorder that a boot is over, and waits for the end of the boot's trace. */
#pragma once

#include "base/util.h"
#include "system/paths.h"

/* Returns a descriptor for end_of_boot_await_saving(), or -ENOENT if the boot is not traced. */
int end_of_boot_signal(enum boot_signal message);
void end_of_boot_await_saving(int signal_fd);

/* Waits without ending the trace. False if the boot is not traced. */
bool end_of_boot_await(void);
