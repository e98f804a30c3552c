/* Matches inodes and directory blocks to the traced pages of their block device. */
#include "record/traced_metadata.h"

#include "base/range.h"

bool metadata_find_inode_page(const struct traced_metadata *metadata, uint64_t inode, uint64_t *ret)
{
	if (!metadata->device_pages ||
	    fsmap_inode_address(metadata->map, metadata->mount_point, inode, ret) < 0)
		return false;
	*ret = round_down(*ret, metadata->log->page_bytes);
	return true;
}

bool metadata_was_read(const struct traced_metadata *metadata, uint64_t address_bytes)
{
	return page_log_read_time(metadata->log, metadata->device_pages->key, address_bytes) !=
	       TIME_UNKNOWN;
}

bool metadata_is_claimed(const struct traced_metadata *metadata, uint64_t inode_page)
{
	const uint64_t key[] = { metadata->device_pages->key.inode, inode_page };

	return table_find(&metadata->claimed_pages, key, sizeof(key));
}

uint32_t metadata_claim_inode(struct traced_metadata *metadata, uint64_t inode)
{
	uint64_t page;

	if (!metadata_find_inode_page(metadata, inode, &page))
		return TIME_UNKNOWN;
	table_add_key(&metadata->claimed_pages,
		      (uint64_t[]){ metadata->device_pages->key.inode, page }, 2 * sizeof(page));
	return page_log_read_time(metadata->log, metadata->device_pages->key, page);
}

static int note_first_block(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
			    uint64_t length_bytes)
{
	if (offset_bytes == 0 && length_bytes > 0)
		*(uint64_t *)context = physical_bytes;
	return 0;
}

bool metadata_first_block_was_read(const struct traced_metadata *metadata, uint64_t inode,
				   uint64_t address_if_inline)
{
	uint64_t address_bytes = address_if_inline;

	fsmap_directory_runs(metadata->map, metadata->mount_point, inode, note_first_block,
			     &address_bytes);
	return address_bytes > 0 && metadata_was_read(metadata, address_bytes);
}

struct folder_ranges {
	const struct traced_metadata *metadata;
	struct profile *profile;
	struct profile_entry *entry;
	int error;
};

static int add_folder_run(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
			  uint64_t length_bytes)
{
	struct folder_ranges *to = context;

	to->error =
		page_log_add_ranges(to->metadata->log, to->metadata->device_pages, physical_bytes,
				    length_bytes, offset_bytes, to->profile, to->entry);
	return to->error;
}

int metadata_add_folder_ranges(const struct traced_metadata *metadata, uint64_t inode,
			       struct profile *profile, struct profile_entry *entry)
{
	struct folder_ranges to = { metadata, profile, entry, 0 };

	if (metadata->device_pages)
		fsmap_directory_runs(metadata->map, metadata->mount_point, inode, add_folder_run,
				     &to);
	return to.error;
}
