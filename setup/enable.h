/* Switches bootwarm on or off in a root, and logs any failure. */
#pragma once

#include "setup/setup.h"

/* With rebuild, the boot images are made again too. With no generator, init starts the replayer. */
int setup_enable(const struct root *root, bool rebuild, const struct message_sink *sink);

enum disable_result {
	DISABLED,
	DISABLED_WITHOUT_GENERATOR, /* no supported generator is left, so nothing was rebuilt */
	DISABLED_IN_INIT,	    /* init started the replayer */
	WAS_NOT_ENABLED,
};

/* Returns an enum disable_result or a negative errno. */
int setup_disable(const struct root *root, bool rebuild, const struct message_sink *sink);
