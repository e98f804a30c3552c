/* Keeps the skipped and followed paths, and weighs them against the rest of the profile. */
#include "fsmap/renames/fit.h"

#include <stdlib.h>
#include <string.h>

#include "blocklist/kernel_modules.h"

#define SUCCESSOR_TAKEN "Gone, and the most similar file succeeds another"

static void followed_path_done(struct followed_path *followed)
{
	free(followed->path);
	free(followed->origin);
	free(followed->successor);
}

void fit_done(struct fit *fit)
{
	for (size_t i = 0; i < fit->n_skipped; i++)
		free(fit->skipped[i].path);
	for (size_t i = 0; i < fit->n_followed; i++)
		followed_path_done(&fit->followed[i]);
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

int fit_note_followed(struct fit *fit, const char *path, const char *origin, const char *successor)
{
	AUTO(followed_path_done)
	struct followed_path followed = { strdup(path), strdup(origin), strdup(successor) };

	if (!followed.path || !followed.origin || !followed.successor ||
	    ARRAY_RESERVE(fit->followed, fit->followed_capacity, fit->n_followed + 1) < 0)
		return -ENOMEM;
	fit->followed[fit->n_followed++] = TAKE_STRUCT(followed);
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

/* now is the entry's path after any rename. */
static uint64_t weight_of(const struct fit *fit, const struct profile *profile,
			  const struct profile_entry *entry, const char *now)
{
	if (table_find(&fit->uncounted, now, strlen(now)))
		return 0;
	if (known_bytes(entry) > 0 || !profile_entry_has_data(entry))
		return known_bytes(entry);
	return profile_has_child(profile, entry->path) ? 0 : fit->unknown_bytes;
}

/* Typed lines can have times, and predicted ones sizes, but only recorded ones both. */
static bool is_recorded(const struct profile_entry *entry)
{
	return (entry->flags & USE_SEEN) || entry->n_reads > 0 ||
	       (entry->first_use_ms != TIME_UNKNOWN && entry->size_bytes > 0);
}

/* An old file's claim to its successor. A recorded one beats a typed one, and then the larger. */
struct claim {
	const char *origin;
	bool is_recorded;
	uint64_t weight;
};

static struct claim claim_of(const struct fit *fit, const struct profile *profile,
			     const struct followed_path *followed)
{
	const struct profile_entry *entry = profile_find(profile, followed->path);

	return (struct claim){ followed->origin, is_recorded(entry),
			       weight_of(fit, profile, entry, followed->successor) };
}

static int find_best_claims(const struct fit *fit, const struct profile *profile,
			    struct table *by_successor)
{
	for (size_t i = 0; i < fit->n_followed; i++) {
		const char *successor = fit->followed[i].successor;
		struct claim own = claim_of(fit, profile, &fit->followed[i]);
		struct claim *best = table_find(by_successor, successor, strlen(successor))
					     ?: table_add(by_successor, successor,
							  strlen(successor), sizeof(*best));

		if (!best)
			return -ENOMEM;
		if (own.weight > 0 && (COMPARE(own.is_recorded, best->is_recorded)
					       ?: COMPARE(own.weight, best->weight)) > 0)
			*best = own;
	}
	return 0;
}

/* One new file must not hide the loss of many that had similar names. */
static int skip_lesser_claims(struct fit *fit, const struct profile *profile)
{
	AUTO(table_done) struct table claims = { 0 };
	int r = find_best_claims(fit, profile, &claims);
	size_t n_kept = 0;

	if (r < 0)
		return r;
	for (size_t i = 0; i < fit->n_followed; i++) {
		struct followed_path followed = fit->followed[i];
		struct claim own = claim_of(fit, profile, &followed);
		const struct claim *best =
			table_find(&claims, followed.successor, strlen(followed.successor));

		if (own.weight == 0 || strcmp(own.origin, best->origin) == 0) {
			fit->followed[n_kept++] = followed;
			continue;
		}
		r = r ?: fit_note_skipped(fit, followed.path, SUCCESSOR_TAKEN);
		followed_path_done(&followed);
	}
	fit->n_followed = n_kept;
	return r;
}

static bool is_module(const struct profile_entry *entry)
{
	return path_kernel_release(entry->path) && profile_entry_has_data(entry);
}

/* Adds as a key each kernel release of which a module was found: a recorded one, if any are. */
static int find_kernels(const struct fit *fit, const struct profile *profile, struct table *ret)
{
	bool has_recorded = false;
	int r = 0;

	for (size_t i = 0; i < profile->n_entries; i++)
		has_recorded |=
			is_module(&profile->entries[i]) && is_recorded(&profile->entries[i]);
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[i];
		const char *release = path_kernel_release(entry->path);

		if (is_module(entry) && is_recorded(entry) == has_recorded &&
		    !find_skipped(fit, path_now(fit, entry->path)))
			r = table_add_key(ret, release, strcspn(release, "/"));
	}
	return r;
}

/* A boot reads one kernel's modules, so a profile's second kernel is no loss. */
static bool is_of_spare_kernel(const struct table *kernels, const char *path)
{
	const char *release = path_kernel_release(path);

	return release && kernels->n_rows > 0 &&
	       !table_find(kernels, release, strcspn(release, "/"));
}

static void share_add(struct share *share, uint64_t weight, bool is_found)
{
	share->total += (double)weight;
	share->found += is_found ? (double)weight : 0;
}

/* A device makes its own journal, so no image is expected to hold it. */
static bool may_be_missing(const struct profile_entry *entry)
{
	return entry->flags & USE_WRITTEN;
}

/* A pattern counts as one file, so that its matches hide no loss. */
static void add_pattern(struct fit *fit, const struct profile_entry *pattern)
{
	bool is_found = !find_skipped(fit, pattern->path);

	if (profile_entry_has_data(pattern) && (is_found || !may_be_missing(pattern)) &&
	    !table_find(&fit->uncounted, pattern->path, strlen(pattern->path)))
		share_add(&fit->all, fit->unknown_bytes, is_found);
}

int fit_measure(struct fit *fit, const struct profile *profile, const struct profile *patterns)
{
	AUTO(table_done) struct table kernels = { 0 };
	struct share paths = { 0 };
	bool has_timed_ranges = false;
	int r;

	fit->unknown_bytes = average_bytes(profile);
	r = skip_lesser_claims(fit, profile);
	if (fit->n_skipped > 1)
		qsort(fit->skipped, fit->n_skipped, sizeof(*fit->skipped), compare_notes);
	r = r ?: find_kernels(fit, profile, &kernels);
	if (r < 0)
		return r;
	for (size_t i = 0; i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[i];
		const char *now = path_now(fit, entry->path);
		struct skipped_path *skipped = find_skipped(fit, now);
		uint64_t weight = weight_of(fit, profile, entry, now);

		share_add(&paths, 1, !skipped);
		if (skipped)
			skipped->n_bytes = known_bytes(entry);
		if (skipped && (may_be_missing(entry) || is_of_spare_kernel(&kernels, entry->path)))
			continue;
		share_add(&fit->all, weight, !skipped);
		has_timed_ranges |= entry->first_use_ms != TIME_UNKNOWN && entry->n_ranges > 0;
		if (is_recorded(entry))
			share_add(&fit->recorded, weight, !skipped);
	}
	for (size_t i = 0; i < patterns->n_entries; i++)
		add_pattern(fit, &patterns->entries[i]);
	if (fit->all.total == 0)
		fit->all = paths;
	/* In a recording that has lost its sizes, nothing tells typed lines from recorded ones. */
	if (fit->recorded.total == 0 && has_timed_ranges)
		fit->recorded = fit->all;
	return 0;
}
