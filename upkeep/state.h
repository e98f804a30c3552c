/* The state folder: the paths in it, and the history of boots that is kept beside the own list. */
#pragma once

#include "system/list_search.h"
#include "system/root.h"
#include "upkeep/backoff.h"

struct state_paths {
	char shared_folder[OWN_FOLDER_BYTES]; /* the same as folder, unless that is a slot's */
	char folder[OWN_FOLDER_BYTES];
	char list[STATE_PATH_BYTES], request[STATE_PATH_BYTES];
	char history[STATE_PATH_BYTES], evidence[STATE_PATH_BYTES], limit[STATE_PATH_BYTES];
	char gather_request[STATE_PATH_BYTES], gather_record[STATE_PATH_BYTES];
};

struct state_paths state_find(const struct root *root, const struct settings *settings);

/* True if the folder lies on a mount that this root, an OSTree deployment, has only when booted. */
bool state_is_out_of_reach(const struct root *root, const struct state_paths *state);
#define STATE_OUT_OF_REACH_TEXT                                                                    \
	"an OSTree deployment that is not booted has only /etc and /var to write to"

/* Makes the next boot a recorded one. */
int state_request_recording(const struct root *root, const struct state_paths *state, bool exact);

/* Removes what was learnt and measured with a list that is gone. */
void state_forget_boots(const struct root *root, const struct state_paths *state);

#define HISTORY_BOOTS 16

struct history {
	struct backoff backoff;
	struct figures boots[HISTORY_BOOTS]; /* oldest first; the recorded boot always stays */
	size_t n_boots;
};

/* Gives an empty history if there is no file. */
struct history history_load(const struct root *root, const struct state_paths *state);

/* Adds a boot's figures, and sets or lifts the next boot's limit. */
int history_add(const struct root *root, const struct state_paths *state,
		const struct figures *boot);

/* The figures as one line of text; NULL when out of memory. */
char *figures_format(const struct figures *figures);
