/* What enable and disable cannot do to a system that OSTree manages. */
#pragma once

#include "setup/boot_images.h"

/* Fails a check for each obstacle, and then returns false: other checks would only mislead. */
bool ostree_allows_setup(const struct root *root, bool enable, bool rebuild, struct checks *checks);
