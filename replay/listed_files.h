/* Opens a list's files for a replay, one at a time, and keeps count of what became of them. */
#pragma once

#include "replay/engine.h"
#include "replay/stale_files.h"
#include "system/listed_mount.h"
#include "replay/window.h"

enum file_state {
	FILE_UNSEEN,
	FILE_READ,
	FILE_OUTDATED, /* it is not the file that was listed */
	FILE_SKIPPED,
};

struct listed_files {
	struct window *window;
	struct replay_result *result;
	struct outdated outdated;
	uint8_t *states;
	/* The file that was read last: the next extent is often its own. */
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
int listed_files_open(struct listed_files *files, const struct listed_mount *target, uint32_t file);
void listed_files_release(struct listed_files *files);

/* From now on, skips the files that are listed whole. */
void listed_files_skip_whole(struct listed_files *files);
