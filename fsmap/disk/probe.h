/* What libblkid can tell of a device or an image. */
#pragma once

#include "blocklist/list.h"
#include "fsmap/disk/region.h"

bool type_is_ext(const char *type);

/*
 * Leaves alone what it cannot find out. A type that is known already is the only one looked for,
 * which spares a slow disk the reads at its far end.
 */
void probe_identity(struct region region, struct list_filesystem *identity);

#define PARTITION_TEXT_BYTES 128

/* What a GPT type says that a partition is for. */
enum partition_role {
	ROLE_UNKNOWN,
	ROLE_ROOT,
	ROLE_USR,
};

struct partition {
	struct region region; /* cut at the image's end */
	int number;
	enum partition_role holds, holds_hashes_of;
	bool past_end;
	char type[FS_TYPE_BYTES]; /* of the file system in it, or "" */
	char name[PARTITION_TEXT_BYTES], label[PARTITION_TEXT_BYTES], uuid[PARTITION_TEXT_BYTES];
};

/* Returns their count, with an array to free. 0 with no table; -EUCLEAN with a broken GPT. */
int probe_partitions(struct region disk, struct partition **ret);
