#include "record/bulk.h"

#include "record/traced_metadata.h"

/* A backup is at least this, and this share of all that was read. */
#define BACKUP_BYTES (32 * MIB)
#define BACKUP_SHARE 5

/* The root and folders such as /etc are searched before the trace starts. */
#define EARLY_DEPTH 2

static const char *const home_folders[] = { "/home", "/root", "/var/home" };

static bool is_in_home(const struct walk *walk)
{
	for (size_t i = 0; i < N_ELEMENTS(home_folders); i++)
		if (walk_is_in_folder(walk, home_folders[i]))
			return true;
	return false;
}

static bool was_searched(const struct walk *walk, const struct walk_node *folder)
{
	uint64_t page;

	return folder->depth <= EARLY_DEPTH ||
	       (find_inode_page(walk, folder->status.stx_ino, &page) &&
		first_block_was_read(walk, folder->status.stx_ino, page));
}

bool bulk_alone_met(const struct walk *walk, const struct walk_node *node,
		    const struct walk_node *folder)
{
	const struct inode_key key = { walk->device, node->status.stx_ino };
	uint64_t page;

	/* A watched boot learns only from what it read itself, and needs no such test. */
	if (walk->log->bulk_bytes == 0 || walk->watched || (node->traced && node->traced->read))
		return false;
	if (S_ISREG(node->status.stx_mode) &&
	    table_find(&walk->log->bulk_inodes, &key, sizeof(key)))
		return true;
	/* A lookup leaves no event. On ext, the log has the blocks that the boot's lookups read. */
	if (!find_inode_page(walk, node->status.stx_ino, &page))
		return is_in_home(walk);
	if (S_ISDIR(node->status.stx_mode) && was_searched(walk, node))
		return false;
	return metadata_read_time(walk, page) == TIME_UNKNOWN || !was_searched(walk, folder);
}

int bulk_note_file(struct walk *walk, const struct walk_node *node,
		   const struct profile_entry *entry)
{
	/* Not quite all of it: a read that overtakes the disk can go without an event. */
	bool whole = profile_entry_bytes(entry) >= node->status.stx_size / 4 * 3;

	if (walk->watched || walk->log->of_command || node->traced->mapped_ms != TIME_UNKNOWN ||
	    !whole || !is_in_home(walk))
		return 0;
	return profile_add_copy(&walk->copied, entry->path, entry);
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
