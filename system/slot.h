/* Which of a device's A/B slots a root is. Cloned slots share their file system's UUID. */
#pragma once

#include "base/util.h"

#define SLOT_NAME_BYTES 132

/* The most telling first. */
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

/* The kernel's options count only for the root that it is booting or running. */
struct slot slot_identify(int root_fd, bool of_this_boot);

/* Whether even the root's own writable folders stay when the system in it is switched. */
bool slot_leaves_root_behind(int root_fd);
