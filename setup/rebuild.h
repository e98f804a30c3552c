/* Replaces a root's boot images, all or none. Each is made aside and checked first. */
#pragma once

#include "setup/boot_images.h"

/*
 * with_replayer is what every new image must prove to be. Reports its own failure, after which
 * *ret_restored is false if a replaced image could not be put back.
 */
int rebuild_images(const struct root *root, const struct boot_images *images, bool with_replayer,
		   bool *ret_restored);
