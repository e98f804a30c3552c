/* Identifies the file systems and partitions of a device or an image. */
#pragma once

#include "blocklist/list.h"
#include "fsmap/disk/region.h"

bool type_is_ext(const char *type);

/*
 * Fills in the fields that it can find. If the type is set already, only that type is probed,
 * which saves a slow disk the reads at its far end.
 */
void probe_identity(struct region region, struct list_filesystem *identity);

#define PARTITION_TEXT_BYTES 128

/* A partition's purpose, from its GPT type. */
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
