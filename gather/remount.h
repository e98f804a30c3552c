/* Makes a file system fit for moving blocks, and puts its options back afterwards. */
#pragma once

#include "gather/refusal.h"

/* How the mount was before. */
struct remount {
	int mount_fd;
	bool was_read_only;
	const char *on_write_error; /* what data_err was */
};

/*
 * Makes it writable, and sets data_err=abort: the journal then commits no move whose data could
 * not be written. *ret is set on failure too.
 */
int remount_for_moving(int mount_fd, const struct move_facts *facts, struct remount *ret);
int remount_undo(const struct remount *remount);
