/* Tells whether a kernel has a fix, from its version. */
#pragma once

#include "base/util.h"

/* The first releases that have it: in the two long-term series, and on the main line. */
struct kernel_fix {
	unsigned in_6_1, in_6_12;
	unsigned major, minor;
};

/* release and version are as uname() gives them. Any other series counts as lacking the fix. */
bool kernel_has_fix(const char *release, const char *version, struct kernel_fix fix);
