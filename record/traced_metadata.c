#include "record/traced_metadata.h"

bool find_inode_page(const struct walk *walk, uint64_t inode, uint64_t *ret)
{
	if (!walk->device_pages ||
	    fsmap_inode_address(walk->map, walk->mount->mount_point, inode, ret) < 0)
		return false;
	*ret -= *ret % walk->log->page_bytes;
	return true;
}

uint32_t metadata_read_time(const struct walk *walk, uint64_t address_bytes)
{
	return page_log_read_time(walk->log, walk->device_pages->key, address_bytes);
}

bool is_explained(const struct walk *walk, uint64_t inode_page)
{
	const uint64_t key[] = { walk->device, inode_page };

	return table_find(&walk->explained_pages, key, sizeof(key));
}

uint32_t explain_inode(struct walk *walk, uint64_t inode)
{
	uint64_t page;

	if (!find_inode_page(walk, inode, &page))
		return TIME_UNKNOWN;
	if (!is_explained(walk, page))
		table_add(&walk->explained_pages, (uint64_t[]){ walk->device, page },
			  2 * sizeof(page), 0);
	return metadata_read_time(walk, page);
}

static int note_first_block(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
			    uint64_t length_bytes)
{
	if (offset_bytes == 0 && length_bytes > 0)
		*(uint64_t *)context = physical_bytes;
	return 0;
}

bool first_block_was_read(const struct walk *walk, uint64_t inode, uint64_t if_no_block)
{
	uint64_t address_bytes = if_no_block;

	fsmap_directory_runs(walk->map, walk->mount->mount_point, inode, note_first_block,
			     &address_bytes);
	return address_bytes > 0 && metadata_read_time(walk, address_bytes) != TIME_UNKNOWN;
}
