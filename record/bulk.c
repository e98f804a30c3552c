#include "record/bulk.h"

#include "record/traced_metadata.h"

/* A backup is at least this, and this share of all that was read. */
#define BACKUP_BYTES (32 * MIB)
#define BACKUP_SHARE 5

static bool was_searched(const struct walk *walk, uint64_t folder)
{
	uint64_t page;

	return folder == 0 ||
	       (find_inode_page(walk, folder, &page) && first_block_was_read(walk, folder, page));
}

bool bulk_alone_met(const struct walk *walk, const struct statx *status,
		    const struct traced_inode *traced, uint64_t folder)
{
	const struct inode_key key = { walk->device, status->stx_ino };
	uint64_t page;

	if (walk->log->bulk_bytes == 0 ||
	    (traced && (traced->read || traced_use_is_known(walk->log, traced))))
		return false;
	if (S_ISREG(status->stx_mode) && table_find(&walk->log->bulk_inodes, &key, sizeof(key)))
		return true;
	/* A lookup leaves no event, but the log has the blocks that the boot's own lookups read. */
	if (!find_inode_page(walk, status->stx_ino, &page) ||
	    (S_ISDIR(status->stx_mode) && was_searched(walk, status->stx_ino)))
		return false;
	return metadata_read_time(walk, page) == TIME_UNKNOWN || !was_searched(walk, folder);
}

bool bulk_may_have_copied(const struct profile_entry *entry, const struct traced_inode *traced,
			  uint64_t size_bytes)
{
	return traced->mapped_ms == TIME_UNKNOWN && profile_entry_bytes(entry) >= size_bytes;
}

static uint32_t last_use_ms(const struct profile *profile)
{
	uint32_t time_ms = 0;

	for (size_t i = 0; i < profile->n_entries; i++)
		for (size_t k = 0; k < profile->entries[i].n_ranges; k++)
			time_ms = MAX(time_ms, profile->entries[i].ranges[k].first_use_ms);
	return time_ms;
}

int bulk_drop_copied_files(struct walk *walk)
{
	int r = profile_normalize(&walk->copied);
	uint64_t n_bytes = profile_total_bytes(&walk->copied);

	if (r < 0 ||
	    n_bytes < MAX(BACKUP_BYTES, profile_total_bytes(walk->profile) / BACKUP_SHARE) ||
	    walk->log->target_ms == 0 || last_use_ms(&walk->copied) <= walk->log->target_ms)
		return r;
	walk->log->bulk_bytes += n_bytes;
	return profile_select(walk->profile, PROFILE_OUTSIDE, &walk->copied, walk->profile);
}
