/* `refresh --hook`, which an updater calls once its work is done. */
#pragma once

#include "cli/options.h"

/* Always returns 0, and within two minutes. Prints only to standard error. */
int hook_after_update(const struct options *options);
