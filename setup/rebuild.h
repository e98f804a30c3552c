/* Replaces a root's boot images, either all or none. */
#pragma once

#include "setup/boot_images.h"

/*
 * Every new image must hold the replayer if with_replayer is set, and otherwise must not.
 * Logs any failure, after which *ret_restored is false if an old image could not be put back.
 */
int rebuild_images(const struct root *root, const struct boot_images *images, bool with_replayer,
		   bool *ret_restored, const struct message_sink *sink);
