/* The kernel options of this boot, as dracut sees them. */
#pragma once

#include "base/util.h"

#define MAX_CMDLINE_BYTES (16 * KIB)

/* Joins /proc/cmdline and dracut's option files. A later option overrides an earlier one. */
void boot_cmdline_gather(char cmdline[MAX_CMDLINE_BYTES]);

/* Whether the options tell dracut to mount an overlay on the root, which it does in a late hook. */
bool boot_cmdline_asks_for_overlay(const char *cmdline);
