/* Tells an update from the changes that a system makes to its own files at every boot. */
#include "upkeep/changes.h"

/* Less stale data than this, in files that change all the time, waits for the next rewrite. */
#define NOTABLE_STALE_BYTES MIB

uint64_t staleness_bytes(const struct staleness *staleness)
{
	uint64_t n_bytes = 0;

	for (size_t i = 0; i < staleness->n_entries; i++)
		n_bytes += staleness->entries[i].listed_bytes;
	return n_bytes;
}

/* True for data, and for settings that are saved again at every boot or shutdown. */
static bool changes_all_the_time(const char *path, const struct profile *stale_before)
{
	static const char *const data_folders[] = { "/home", "/root", "/tmp", "/var" };

	for (size_t i = 0; i < N_ELEMENTS(data_folders); i++)
		if (path_is_under(path, data_folders[i]))
			return true;
	return !path_is_under(path, "/usr") && profile_find(stale_before, path);
}

struct changes changes_weigh(const struct staleness *staleness, const struct profile *stale_before)
{
	struct changes changes = { .worth_rewrite =
					   staleness_bytes(staleness) >= NOTABLE_STALE_BYTES };

	for (size_t i = 0; i < staleness->n_entries; i++) {
		const struct stale_entry *entry = &staleness->entries[i];

		changes.worth_rewrite |= entry->cause == STALE_EXCLUDED ||
					 !changes_all_the_time(entry->path, stale_before);
	}
	for (size_t i = 0; i < staleness->touched_folders.n_entries; i++) {
		const char *path = staleness->touched_folders.entries[i].path;

		changes.names_changed |= !changes_all_the_time(path, stale_before) &&
					 !profile_find(stale_before, path);
		/* The list must store the folder's new time, or the next new service goes unseen.
		 */
		changes.worth_rewrite |= path_is_under(path, "/etc/systemd");
	}
	return changes;
}

int changes_remember(const struct staleness *staleness, struct profile *stale_before)
{
	int r = 0;

	profile_done(stale_before);
	for (size_t i = 0; r >= 0 && i < staleness->n_entries; i++)
		r = profile_add(stale_before, staleness->entries[i].path, 0, TIME_UNKNOWN, NULL);
	return r < 0 ? r : profile_add_all(stale_before, &staleness->touched_folders);
}
