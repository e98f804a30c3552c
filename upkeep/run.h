/* What `run` does: starts a command, and beside it replays, predicts or refreshes its list. */
#pragma once

#include "base/util.h"

/* The work of `run` that needs the full program. Each field is "" if there is no such work. */
struct run_remainder {
	char *program;		/* to predict */
	const char *stale_name; /* of a list to refresh */
};

/* Becomes the command, and returns only in a detached process. name may be NULL. */
struct run_remainder run_command(const char *name, char *const *words,
				 const struct message_sink *sink);

/* Ignores failures, since nobody reads the output of the detached process. */
void run_finish(struct run_remainder rest, const struct message_sink *sink);
