/* The part of `run` that is in both programs: starts the command, and replays its list. */
#pragma once

/* The work of `run` that needs the full program. Each field is "" if there is no such work. */
struct run_remainder {
	char *program;		/* to predict */
	const char *stale_name; /* of a list to refresh */
};

/* Becomes the command, and returns only in a detached process. name may be NULL. */
struct run_remainder run_command(const char *name, char *const *words);
