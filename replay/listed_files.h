/* Opens a list's files for a replay, one at a time. */
#pragma once

#include "replay/result.h"
#include "replay/stale_files.h"
#include "replay/window.h"
#include "system/listed_mount.h"

enum file_state {
	FILE_UNSEEN,
	FILE_READ,
	FILE_STALE,
	FILE_SKIPPED,
};

struct listed_files {
	struct window *window;
	struct replay_result *result;
	struct stale_files stale;
	uint8_t *states; /* an enum file_state for each file */
	/* The last file stays open, since the next extent is often in it too. */
	bool has_open_file;
	uint32_t open_file;
	struct request request;
};

int listed_files_init(struct listed_files *files, const struct list *list, struct window *window,
		      struct replay_result *result);
void listed_files_done(struct listed_files *files);

/*
 * Returns 1 with files->request set, or 0 if the file is to be skipped. Fails only if descriptors
 * or memory are short even with no read in flight.
 */
int listed_files_open(struct listed_files *files, const struct listed_mount *mount, uint32_t file);
void listed_files_release(struct listed_files *files);

/* From now on, skips the files that are listed whole. */
void listed_files_skip_whole(struct listed_files *files);
