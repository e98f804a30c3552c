/* Which of a device's A/B slots a root is. Cloned slots share their file system's UUID. */
#pragma once

#include "base/util.h"

#define SLOT_NAME_BYTES 132

/* What a vendor list can be named after, the most specific first. */
enum slot_name {
	SLOT_VERITY_HASH,
	SLOT_IMAGE_VERSION,
	SLOT_PARTITION_UUID,
	N_SLOT_NAMES,
};

struct slot {
	char names[N_SLOT_NAMES][SLOT_NAME_BYTES]; /* "" if unknown; never with a slash */
	/* Differs between slots and between images. The same for every user, and without udev. */
	uint32_t key;
};

/* of_this_boot says that the running kernel's options apply to this root. */
struct slot slot_identify(int root_fd, bool of_this_boot);

/* True if all slots have the same writable root, as with an overlay, OSTree or A/B /usr. */
bool slots_share_root(int root_fd);
