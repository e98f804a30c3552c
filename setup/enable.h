/* Switches bootwarm on or off in a root, and logs any failure. */
#pragma once

#include "system/root.h"

/* With rebuild, the boot images are made again too. */
int setup_enable(const struct root *root, bool rebuild, const struct message_sink *sink);

enum disable_result {
	DISABLED,
	DISABLED_WITHOUT_GENERATOR, /* no supported generator is left, so nothing was rebuilt */
	WAS_NOT_ENABLED,
};

/* Returns an enum disable_result or a negative errno. */
int setup_disable(const struct root *root, bool rebuild, const struct message_sink *sink);

/* Without systemd, the root's own init must run the commands of bootwarm's units. */
bool setup_has_systemd(const struct root *root);
