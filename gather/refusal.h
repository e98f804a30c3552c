/* Tells whether the kernel can move a mounted file system's blocks with no risk to its data. */
#pragma once

#include "system/listed_mount.h"

#define EXT_SUPERBLOCK_BYTES 1024

struct move_facts {
	const char *kernel_release, *kernel_version; /* as uname() gives them */
	uint8_t superblock[EXT_SUPERBLOCK_BYTES];
	char options[2048]; /* the mount's, from /proc/fs/ext4: one on each line */
	uint32_t page_bytes;
	bool has_ima_policy;
};

/* Returns the cause as a clause, such as "the root has no journal", or NULL if a move is safe. */
const char *move_refusal(const struct move_facts *facts);

bool move_facts_have_option(const struct move_facts *facts, const char *option);

/* Opens the list's root, finds its facts and judges them. Sets the fault on a refusal. */
int move_open_root(const struct kernel_fds *fds, int root_fd, const struct list *list,
		   struct listed_mount *mount, struct move_facts *ret, struct fault *fault);
