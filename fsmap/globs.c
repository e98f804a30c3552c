/* Walks each pattern name by name. A folder is listed once, however many patterns search it. */
#include "fsmap/globs.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "fsmap/resolve.h"
#include "system/root.h"

#define WILDCARDS "*?["
/* Limits the time that many patterns can take in large folders. */
#define MAX_NAMES_TRIED 20000000u

struct listing {
	struct table names;
	const char **sorted;
	int error;
};

struct search {
	struct build scratch;
	struct table listings; /* by the folder's path */
	struct profile matches;
	size_t n_tried;

	const struct profile_entry *pattern;
	struct table visited; /* keys: a folder and a place in the pattern */
	bool has_match;
	char path[MAX_PATH_BYTES + 1]; /* how the pattern got to where it is */
};

static void search_done(struct search *search)
{
	for (struct listing *listing = NULL; (listing = table_next(&search->listings, listing));) {
		table_done(&listing->names);
		free(listing->sorted);
	}
	table_done(&search->listings);
	table_done(&search->visited);
	profile_done(&search->matches);
	build_done(&search->scratch);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int fill_listing(struct build *scratch, const struct node *folder, struct listing *listing)
{
	int r = scratch->map->backend->list_names(scratch, folder, &listing->names);
	size_t n = 0;

	if (r < 0)
		return r;
	listing->sorted = calloc(listing->names.n_rows + 1, sizeof(*listing->sorted));
	if (!listing->sorted)
		return -ENOMEM;
	for (void *name = NULL; (name = table_next(&listing->names, name));)
		listing->sorted[n++] = table_key(name);
	qsort(listing->sorted, n, sizeof(*listing->sorted), compare_names);
	return 0;
}

static int list_folder(struct search *search, const struct node *folder, struct listing **ret)
{
	*ret = table_find(&search->listings, folder->path, strlen(folder->path));
	if (*ret)
		return (*ret)->error;
	*ret = table_add(&search->listings, folder->path, strlen(folder->path), sizeof(**ret));
	if (!*ret)
		return -ENOMEM;
	return (*ret)->error = fill_listing(&search->scratch, folder, *ret);
}

/* The first name that begins with the prefix, if any does. */
static const char **first_with_prefix(const struct listing *listing, struct text prefix)
{
	size_t low = 0, high = listing->names.n_rows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strncmp(listing->sorted[middle], prefix.at, text_bytes(prefix)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &listing->sorted[low];
}

/* False if the path would be too long. */
static bool set_name(struct search *search, size_t path_bytes, const char *name)
{
	size_t room_bytes = sizeof(search->path) - path_bytes;

	return (size_t)snprintf(search->path + path_bytes, room_bytes, "/%s", name) < room_bytes;
}

/* A path that cannot be read goes to the mapper, which warns of it or refuses a damaged image. */
static int pass_on_error(struct search *search, int error)
{
	if (error_is_shortage(error) || error == -E2BIG)
		return error;
	if (error_means_gone(error) || error == ERROR_NOT_LOCAL || error == ERROR_LEFT_OUT ||
	    error == -ENAMETOOLONG)
		return 0;
	return profile_add_copy(&search->matches, search->path, search->pattern);
}

static int add_match(struct search *search)
{
	bool has_data = profile_entry_has_data(search->pattern);
	struct node *node;
	int r = resolve_path(&search->scratch, search->path, has_data, &node);

	if (r < 0)
		return pass_on_error(search, r);
	if (has_data && !S_ISREG(node->file->status.mode))
		return 0;
	search->has_match = true;
	return profile_add_copy(&search->matches, search->path, search->pattern);
}

static int search_folder(struct search *search, const struct node *folder, const char *rest);

/* Goes on from the current path with the rest of the pattern, which is empty or begins with "/". */
static int go_on(struct search *search, const char *rest, bool follow)
{
	struct node *node;
	int r;

	if (!*rest)
		return add_match(search);
	r = resolve_path(&search->scratch, search->path, follow, &node);
	if (r < 0)
		return pass_on_error(search, r);
	return S_ISDIR(node->file->status.mode) ? search_folder(search, node, rest) : 0;
}

static int try_names(struct search *search, const struct node *folder, const char *wanted,
		     const char *rest, bool follow)
{
	const struct text prefix = { wanted, wanted + strcspn(wanted, WILDCARDS) };
	size_t path_bytes = strlen(search->path);
	struct listing *listing;
	int r;

	if (!*prefix.end)
		return set_name(search, path_bytes, wanted) ? go_on(search, rest, follow) : 0;
	r = list_folder(search, folder, &listing);
	if (r < 0)
		return set_name(search, path_bytes, wanted) ? pass_on_error(search, r) : 0;
	for (const char **name = first_with_prefix(listing, prefix);
	     r >= 0 && *name && strncmp(*name, prefix.at, text_bytes(prefix)) == 0; name++) {
		if (++search->n_tried > MAX_NAMES_TRIED)
			return -E2BIG;
		/* systemd's names hold backslashes. */
		if (strcmp(*name, ".") != 0 && strcmp(*name, "..") != 0 &&
		    fnmatch(wanted, *name, FNM_NOESCAPE) == 0 &&
		    set_name(search, path_bytes, *name))
			r = go_on(search, rest, follow);
	}
	return r;
}

static int search_folder(struct search *search, const struct node *folder, const char *rest)
{
	const void *const key[] = { folder, rest };
	const char *after = rest + 1 + strcspn(rest + 1, "/");
	AUTO_FREE char *wanted = strndup(rest + 1, after - (rest + 1));
	size_t path_bytes = strlen(search->path);
	int r;

	/* Otherwise several "**" would reach a folder in exponentially many ways. */
	if (table_find(&search->visited, key, sizeof(key)))
		return 0;
	if (!wanted || table_add_key(&search->visited, key, sizeof(key)) < 0)
		return -ENOMEM;
	if (strcmp(wanted, "**") != 0)
		return try_names(search, folder, wanted, after, true);
	r = *after ? search_folder(search, folder, after)
		   : try_names(search, folder, "*", "", true);
	search->path[path_bytes] = '\0';
	return r < 0 ? r : try_names(search, folder, "*", rest, false);
}

/* True if all that the pattern can match lies outside an image of /usr. */
static bool is_outside_image(struct search *search, const char *pattern)
{
	const char *end = memrchr(pattern, '/', strcspn(pattern, WILDCARDS));
	struct node *folder;

	return end > pattern && fsmap_is_image(search->scratch.map) &&
	       resolve_path(&search->scratch, PATH_OF("%.*s", (int)(end - pattern), pattern), true,
			    &folder) == ERROR_NOT_LOCAL;
}

static int expand(struct search *search, const struct profile_entry *pattern, struct fit *fit)
{
	int r;

	search->pattern = pattern;
	search->has_match = false;
	search->path[0] = '\0';
	table_done(&search->visited);
	/* Overlapping patterns repeat their matches, so merge before a limit is reached. */
	r = profile_merge_if_large(&search->matches) ?: go_on(search, pattern->path, true);
	if (r < 0 || search->has_match)
		return r;
	if (is_outside_image(search, pattern->path) && fit_note_uncounted(fit, pattern->path) < 0)
		return -ENOMEM;
	return fit_note_skipped(fit, pattern->path, "No file matches this pattern");
}

int globs_expand(struct fsmap *map, const struct profile *patterns, struct fit *fit,
		 struct profile *ret, struct fault *fault)
{
	AUTO(search_done) struct search search = { .scratch = BUILD_OF(map) };
	int r = 0;

	for (size_t i = 0; r >= 0 && i < patterns->n_entries; i++)
		r = expand(&search, &patterns->entries[i], fit);
	if (r >= 0)
		r = profile_normalize(&search.matches);
	if (r == -E2BIG)
		return fault_set(fault, r,
				 "the patterns pass the limit of %u files, %u ranges or %u names "
				 "tried; make them narrower",
				 MAX_FILES, MAX_EXTENTS, MAX_NAMES_TRIED);
	if (r < 0)
		return fault_from_errno(fault, r);
	*ret = TAKE_STRUCT(search.matches);
	return 0;
}
