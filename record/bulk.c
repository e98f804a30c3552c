/* Recognizes bulk reading by its names and its files. */
#include "record/bulk.h"

/* A backup reads at least this much, and at least a fifth of all that was read. */
#define BACKUP_BYTES (32 * MIB)
#define BACKUP_SHARE 5

/* The root and folders such as /etc are searched before the trace starts. */
#define EARLY_DEPTH 2

static const char *const home_folders[] = { "/home", "/root", "/var/home", "/var/roothome", NULL };

static bool was_searched(const struct walk *walk, const struct walk_node *folder)
{
	uint64_t page;

	return folder->depth <= EARLY_DEPTH ||
	       (metadata_find_inode_page(&walk->metadata, folder->status.stx_ino, &page) &&
		metadata_first_block_was_read(&walk->metadata, folder->status.stx_ino, page));
}

bool bulk_explains_name(const struct walk *walk, const struct walk_node *node,
			const struct walk_node *folder)
{
	const struct inode_key key = { walk->device, node->status.stx_ino };
	uint64_t page;

	if (walk->log->bulk_bytes == 0 || (node->traced && node->traced->read))
		return false;
	if (S_ISREG(node->status.stx_mode) &&
	    table_find(&walk->log->bulk_inodes, &key, sizeof(key)))
		return true;
	/* Lookups have no event. Only on ext do the blocks that they read show whose they were. */
	if (!metadata_find_inode_page(&walk->metadata, node->status.stx_ino, &page))
		return walk_is_in(walk, home_folders);
	if (S_ISDIR(node->status.stx_mode) && was_searched(walk, node))
		return false;
	return !metadata_was_read(&walk->metadata, page) || !was_searched(walk, folder);
}

int bulk_note_file(struct walk *walk, const struct walk_node *node,
		   const struct profile_entry *entry)
{
	/* Three quarters of a file count as all of it, since some reads have no event. */
	bool whole = profile_entry_bytes(entry) >= node->status.stx_size / 4 * 3;

	if (node->traced->mapped_ms != TIME_UNKNOWN || !whole || !walk_is_in(walk, home_folders))
		return 0;
	return profile_add_copy(&walk->backed_up, entry->path, entry);
}

static uint32_t last_use_ms(const struct profile *profile)
{
	uint32_t time_ms = 0;

	for (size_t i = 0; i < profile->n_entries; i++)
		for (size_t k = 0; k < profile->entries[i].n_ranges; k++)
			time_ms = MAX(time_ms, profile->entries[i].ranges[k].first_use_ms);
	return time_ms;
}

int bulk_drop_backup(struct walk *walk)
{
	int r = profile_normalize(&walk->backed_up);
	uint64_t n_bytes = profile_total_bytes(&walk->backed_up);

	if (r < 0 ||
	    n_bytes < MAX(BACKUP_BYTES, profile_total_bytes(walk->profile) / BACKUP_SHARE) ||
	    walk->log->default_target_ms == 0 ||
	    last_use_ms(&walk->backed_up) <= walk->log->default_target_ms)
		return r;
	walk->log->bulk_bytes += n_bytes;
	return profile_select(walk->profile, PROFILE_OUTSIDE, &walk->backed_up, walk->profile);
}
