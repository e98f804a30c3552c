/* The files that switch bootwarm on in a root: a configuration file, and the links for its init. */
#pragma once

#include "setup/generator.h"
#include "setup/init_system.h"

/* Takes the place of a generator's configuration where init starts the replayer. */
#define INIT_SWITCH_PATH "/etc/bootwarm.enabled"

/* How bootwarm is, or is to be, part of a root's boot. */
struct setup {
	const struct generator *generator; /* NULL if init starts the replayer */
	enum init_system init;
	bool only_replayer; /* as 'make install-replayer' leaves it, so nothing can record */
};

/* With that generator, or with none. */
struct setup setup_with(const struct root *root, const struct generator *generator);

/* With the installed generator, or else as enable last chose. */
struct setup setup_find(const struct root *root);

/* The file that each run of enable writes. */
const char *setup_config_path(const struct setup *setup);

/* The link or file through which init starts the replayer. */
const char *setup_start_path(const struct setup *setup);

/* True if all the files exist, for the set-up that is found. */
bool setup_is_enabled(const struct root *root);

/* True if any of the files exists, for any set-up. */
bool setup_has_any_file(const struct root *root);

/* Logs each part of bootwarm that is not installed in the root, and returns how many. */
unsigned setup_count_missing(const struct root *root, const struct setup *setup,
			     const struct message_sink *sink);

/* Logs each file of the user's that has the name of a link to be made, and returns how many. */
unsigned setup_count_in_the_way(const struct root *root, const struct setup *setup,
				const struct message_sink *sink);

/* Both log any failure, and may be repeated. setup_remove() also cleans up after a failed add. */
int setup_add(const struct root *root, const struct setup *setup, const struct message_sink *sink);
int setup_remove(const struct root *root, const struct message_sink *sink);
