/* Keeps the skipped and followed paths, and weighs them against the rest of the profile. */
#include "fsmap/renames/fit.h"

#include <stdlib.h>
#include <string.h>

#define SUCCESSOR_TAKEN "Gone, and the most similar file succeeds another"

void fit_done(struct fit *fit)
{
	for (size_t i = 0; i < fit->n_skipped; i++)
		free(fit->skipped[i].path);
	for (size_t i = 0; i < fit->n_followed; i++) {
		free(fit->followed[i].path);
		free(fit->followed[i].successor);
	}
	free(fit->skipped);
	free(fit->followed);
	table_done(&fit->uncounted);
}

int fit_note_skipped(struct fit *fit, const char *path, const char *cause)
{
	AUTO_FREE char *copy = strdup(path);

	if (!copy || ARRAY_RESERVE(fit->skipped, fit->skipped_capacity, fit->n_skipped + 1) < 0)
		return -ENOMEM;
	fit->skipped[fit->n_skipped++] = (struct skipped_path){ TAKE_PTR(copy), cause, 0 };
	return 0;
}

int fit_note_followed(struct fit *fit, const char *path, const char *successor)
{
	AUTO_FREE char *from = strdup(path), *to = strdup(successor);

	if (!from || !to ||
	    ARRAY_RESERVE(fit->followed, fit->followed_capacity, fit->n_followed + 1) < 0)
		return -ENOMEM;
	fit->followed[fit->n_followed++] = (struct followed_path){ TAKE_PTR(from), TAKE_PTR(to) };
	return 0;
}

int fit_note_uncounted(struct fit *fit, const char *path)
{
	return table_add_key(&fit->uncounted, path, strlen(path));
}

/* For both kinds of note, which begin with their path. */
static int compare_notes(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static struct skipped_path *find_skipped(const struct fit *fit, const char *path)
{
	if (fit->n_skipped == 0)
		return NULL;
	return bsearch(&path, fit->skipped, fit->n_skipped, sizeof(*fit->skipped), compare_notes);
}

static const char *path_now(const struct fit *fit, const char *path)
{
	const struct followed_path *followed;

	if (fit->n_followed == 0)
		return path;
	followed = bsearch(&path, fit->followed, fit->n_followed, sizeof(*followed), compare_notes);
	return followed ? followed->successor : path;
}

/* 0 if the entry asks for no data, or for a whole file of unknown size. */
static uint64_t known_bytes(const struct profile_entry *entry)
{
	return entry->flags & USE_WHOLE ? entry->size_bytes : profile_entry_bytes(entry);
}

/* A file of unknown size counts as much as an average one of known size. */
static uint64_t average_bytes(const struct profile *profile)
{
	size_t n_known = 0;
	double sum_bytes = 0;

	for (size_t i = 0; i < profile->n_entries; i++) {
		uint64_t n_bytes = known_bytes(&profile->entries[i]);

		sum_bytes += (double)n_bytes;
		n_known += n_bytes > 0;
	}
	return n_known > 0 ? (uint64_t)(sum_bytes / (double)n_known) : 1;
}

static uint64_t weight_of(const struct fit *fit, const struct profile *profile,
			  const struct profile_entry *entry, uint64_t unknown_bytes)
{
	const char *now = path_now(fit, entry->path);

	if (table_find(&fit->uncounted, now, strlen(now)))
		return 0;
	if (known_bytes(entry) > 0 || !profile_entry_has_data(entry))
		return known_bytes(entry);
	return profile_has_child(profile, entry->path) ? 0 : unknown_bytes;
}

/* The heaviest of the entries that were followed to one successor. */
struct claim {
	size_t followed;
	uint64_t weight;
};

/* Sets is_lost for each followed entry that has data, and whose successor a heavier one has too. */
static int find_lesser_claims(const struct fit *fit, const struct profile *profile,
			      uint64_t unknown_bytes, bool *is_lost)
{
	AUTO(table_done) struct table claims = { 0 };

	for (size_t i = 0; i < fit->n_followed; i++) {
		const char *path = fit->followed[i].path, *successor = fit->followed[i].successor;
		struct claim own = { i, weight_of(fit, profile, profile_find(profile, path),
						  unknown_bytes) };
		struct claim *best = table_find(&claims, successor, strlen(successor));

		if (own.weight == 0)
			continue;
		if (best)
			is_lost[own.weight > best->weight ? best->followed : i] = true;
		else
			best = table_add(&claims, successor, strlen(successor), sizeof(*best));
		if (!best)
			return -ENOMEM;
		if (own.weight > best->weight)
			*best = own;
	}
	return 0;
}

/* One new file must not hide the loss of many that had similar names. */
static int skip_lesser_claims(struct fit *fit, const struct profile *profile,
			      uint64_t unknown_bytes)
{
	AUTO_FREE bool *is_lost = calloc(fit->n_followed + 1, sizeof(*is_lost));
	int r = is_lost ? find_lesser_claims(fit, profile, unknown_bytes, is_lost) : -ENOMEM;
	size_t n_kept = 0;

	if (r < 0)
		return r;
	for (size_t i = 0; i < fit->n_followed; i++) {
		if (!is_lost[i]) {
			fit->followed[n_kept++] = fit->followed[i];
			continue;
		}
		r = r ?: fit_note_skipped(fit, fit->followed[i].path, SUCCESSOR_TAKEN);
		free(fit->followed[i].path);
		free(fit->followed[i].successor);
	}
	fit->n_followed = n_kept;
	return r;
}

/* Typed lines can have times, and predicted ones sizes, but only recorded ones both. */
static bool is_recorded(const struct profile_entry *entry)
{
	return (entry->flags & USE_SEEN) || entry->n_reads > 0 ||
	       (entry->first_use_ms != TIME_UNKNOWN && entry->size_bytes > 0);
}

static void share_add(struct share *share, uint64_t weight, bool is_found)
{
	share->total += (double)weight;
	share->found += is_found ? (double)weight : 0;
}

int fit_measure(struct fit *fit, const struct profile *profile, const struct profile *patterns)
{
	uint64_t unknown_bytes = average_bytes(profile);
	struct share paths = { 0 };
	bool has_timed_ranges = false;
	int r = skip_lesser_claims(fit, profile, unknown_bytes);

	if (r < 0)
		return r;
	if (fit->n_skipped > 1)
		qsort(fit->skipped, fit->n_skipped, sizeof(*fit->skipped), compare_notes);
	for (size_t i = 0; i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[i];
		struct skipped_path *skipped = find_skipped(fit, path_now(fit, entry->path));
		uint64_t weight = weight_of(fit, profile, entry, unknown_bytes);

		share_add(&paths, 1, !skipped);
		if (skipped)
			skipped->n_bytes = known_bytes(entry);
		/* A device makes its own journal, so no image is expected to hold it. */
		if (skipped && (entry->flags & USE_WRITTEN))
			continue;
		share_add(&fit->all, weight, !skipped);
		has_timed_ranges |= entry->first_use_ms != TIME_UNKNOWN && entry->n_ranges > 0;
		if (is_recorded(entry))
			share_add(&fit->recorded, weight, !skipped);
	}
	/* A pattern counts as one file, so that its matches hide no loss. */
	for (size_t i = 0; i < patterns->n_entries; i++)
		share_add(&fit->all, unknown_bytes, !find_skipped(fit, patterns->entries[i].path));
	if (fit->all.total == 0)
		fit->all = paths;
	/* In a recording that has lost its sizes, nothing tells typed lines from recorded ones. */
	if (fit->recorded.total == 0 && has_timed_ranges)
		fit->recorded = fit->all;
	return 0;
}
