/* Tells from the traced pages of an ext file system's device which metadata a boot read. */
#pragma once

#include "fsmap/fsmap.h"
#include "record/page_log.h"

struct traced_metadata {
	const struct page_log *log;
	struct fsmap *map;
	const char *mount_point;
	const struct traced_inode *device_pages; /* the block device's cache; NULL if not traced */
	struct table claimed_pages; /* the pages of inode tables that a listed path accounts for */
};

/* The address of the device's page that holds an inode. False if metadata is not traced here. */
bool metadata_find_inode_page(const struct traced_metadata *metadata, uint64_t inode,
			      uint64_t *ret);

bool metadata_was_read(const struct traced_metadata *metadata, uint64_t address_bytes);
bool metadata_is_claimed(const struct traced_metadata *metadata, uint64_t inode_page);

/* Every lookup in a folder, and every use of a long link, begins at its first block. */
bool metadata_first_block_was_read(const struct traced_metadata *metadata, uint64_t inode,
				   uint64_t address_if_inline);

/* Notes that a listed path accounts for the inode's page, and returns when that was read. */
uint32_t metadata_claim_inode(struct traced_metadata *metadata, uint64_t inode);

/* Gives a folder's entry a range for each run of its blocks that was read. */
int metadata_add_folder_ranges(const struct traced_metadata *metadata, uint64_t inode,
			       struct profile *profile, struct profile_entry *entry);
