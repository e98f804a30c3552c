/*
 * Turns the exclude settings into patterns, and applies them to profiles. An ambiguous value gives
 * a pattern for each reading: too many only cost some prefetch, but too few leak names.
 */
#include "fsmap/exclusions.h"

#include <stdio.h>

#include "base/text.h"
#include "fsmap/contents.h"
#include "fsmap/resolve.h"

/* Limits brace expansion, since each path of a recording is tried against every pattern. */
#define MAX_PATTERNS 4096
/* Characters that may separate two paths in one value. */
#define SEPARATORS " \t,;:|"
#define WORD_ENDS " \t,;#"
/* Text that is copied from a web page often has no-break spaces in place of spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

struct loader {
	struct table *patterns;
	struct fsmap_reader *reader;
	size_t n_tried;
};

void exclusions_done(struct exclusions *exclusions)
{
	table_done(&exclusions->patterns);
}

static int add_pattern(struct loader *loader, const char *folder, const char *rest)
{
	AUTO_FREE char *pattern = NULL;

	if (loader->patterns->n_rows == MAX_PATTERNS)
		return -E2BIG;
	if (asprintf(&pattern, "%s/%s", folder, rest) < 0)
		return -ENOMEM;
	path_tidy(pattern);
	return table_add_key(loader->patterns, pattern, strlen(pattern));
}

/* Listed paths have no symlinks, so a path is also added with its existing part resolved. */
static int add_path(struct loader *loader, const char *path)
{
	char start[SETTING_PATH_BYTES];
	int r = add_pattern(loader, path, "");

	snprintf(start, sizeof(start), "%s", path);
	for (const char *resolved; r >= 0 && start[0]; *strrchr(start, '/') = '\0') {
		int found = fsmap_reader_resolve(loader->reader, start, &resolved);

		if (found >= 0)
			return add_pattern(loader, resolved, path + strlen(start));
		if (found == -ENOMEM)
			return found;
	}
	return r;
}

static bool exists(const struct loader *loader, const char *path)
{
	const char *resolved;

	return fsmap_reader_resolve(loader->reader, path, &resolved) >= 0;
}

/* Cuts a string after a word, and returns the next word or NULL. "\ " does not end a word. */
static char *cut_word(char *word)
{
	char *end = word;

	while (*end && !strchr(WORD_ENDS, *end))
		end += end[0] == '\\' && end[1] ? 2 : 1;
	if (!*end)
		return NULL;
	*end++ = '\0';
	return end + strspn(end, WORD_ENDS);
}

/* In "/home srv" or "/home *.jpg" the later words have no folder, so they match in any. */
static int add_words(struct loader *loader, char *words)
{
	char *next = cut_word(words);
	int r = add_path(loader, words);

	for (char *word; r >= 0 && (word = next);) {
		next = cut_word(word);
		if (word[0] == '~' || word[0] == '$')
			word = strchrnul(word, '/');
		if (word[strspn(word, "./*")])
			r = add_pattern(loader, "/**", word);
	}
	return r;
}

/* A slash after a separator begins another path, unless it follows an existing name like "c:". */
static char *find_next_path(const struct loader *loader, char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		bool begins_path;

		*slash = '\0';
		begins_path = strchr(SEPARATORS, slash[-1]) && !exists(loader, path);
		*slash = '/';
		if (begins_path)
			return slash;
	}
	return NULL;
}

static int add_paths(struct loader *loader, const char *value)
{
	char copy[SETTING_PATH_BYTES];
	int r = add_path(loader, value);

	snprintf(copy, sizeof(copy), "%s", value);
	for (char *path = copy, *next; r >= 0 && path; path = next) {
		char *end;

		next = find_next_path(loader, path);
		end = next ?: strchr(path, '\0');
		while (strchr(SEPARATORS "\\", end[-1]))
			end--;
		*end = '\0';
		r = add_path(loader, path);
		if (r >= 0 && !exists(loader, path))
			r = add_words(loader, path);
	}
	return r;
}

/* Expands braces, as in "/home/{ann,bob}", one innermost pair at a time. */
static int add_expansions(struct loader *loader, const char *value)
{
	const char *close = strchr(strchrnul(value, '{'), '}');
	const char *open = close ? memrchr(value, '{', close - value) : NULL;
	int r = 0;

	if (++loader->n_tried > MAX_PATTERNS)
		return -E2BIG;
	if (!open)
		return add_paths(loader, value);
	for (struct text rest = { open + 1, close }; r >= 0 && rest.at <= close; rest.at++) {
		struct text choice = text_trim(text_take_until(&rest, ","));
		char expanded[SETTING_PATH_BYTES];

		snprintf(expanded, sizeof(expanded), "%.*s%.*s%s", (int)(open - value), value,
			 (int)text_bytes(choice), choice.at, close + 1);
		r = add_expansions(loader, expanded);
	}
	return r;
}

/* Quotes and braces are read as in a shell, but may also be part of a name. */
static int add_value(struct loader *loader, const char *value)
{
	char unquoted[SETTING_PATH_BYTES], *end = unquoted;
	int r = add_paths(loader, value) ?: add_expansions(loader, value);

	for (struct text rest = text_of(value); rest.at < rest.end;) {
		if (text_skip(&rest, NO_BREAK_SPACE))
			*end++ = ' ';
		else if (!text_skip(&rest, "\"") && !text_skip(&rest, "'"))
			*end++ = *rest.at++;
	}
	*end = '\0';
	return r < 0 ? r : add_expansions(loader, unquoted);
}

int exclusions_load(struct exclusions *exclusions, const struct settings *settings,
		    struct fsmap *map, struct fault *fault)
{
	AUTO(fsmap_reader_freep) struct fsmap_reader *reader = NULL;
	int r = fsmap_reader_new(map, &reader);
	struct loader loader = { .patterns = &exclusions->patterns, .reader = reader };

	exclusions->map = map;
	for (size_t i = 0; r >= 0 && i < settings->n_excludes; i++)
		r = add_value(&loader, settings->exclude[i]);
	if (r == -E2BIG)
		return fault_set(
			fault, r,
			"the exclude settings stand for more than %d paths; use fewer braces",
			MAX_PATTERNS);
	return r < 0 ? fault_from_errno(fault, r) : 0;
}

bool exclusions_cover(const struct exclusions *exclusions, const char *path)
{
	return exclusions->map &&
	       alias_is_under_any(&exclusions->map->mounts, path, &exclusions->patterns);
}

/* Without a scratch build only each entry's own path is tested, and nothing can fail. */
static int drop_entries(const struct exclusions *exclusions, struct build *scratch,
			struct profile *profile, struct table *dropped)
{
	size_t n_kept = 0;
	int r = 0;

	for (size_t i = 0; i < profile->n_entries; i++) {
		struct profile_entry *entry = &profile->entries[i];
		int error = exclusions_cover(exclusions, entry->path) ? ERROR_LEFT_OUT : 0;
		struct node *node;

		if (!error && scratch && r >= 0)
			error = resolve_entry(scratch, entry, &node);
		if (error_is_shortage(error))
			r = error;
		if (error != ERROR_LEFT_OUT) {
			profile->entries[n_kept++] = *entry;
			continue;
		}
		if (dropped && r >= 0)
			r = table_add_key(dropped, entry->path, strlen(entry->path));
		profile->n_ranges -= entry->n_ranges + entry->n_reads;
		profile_entry_done(entry);
	}
	profile->n_entries = n_kept;
	return r;
}

void exclusions_drop(const struct exclusions *exclusions, struct profile *profile)
{
	drop_entries(exclusions, NULL, profile, NULL);
}

int exclusions_enforce_noting(const struct exclusions *exclusions, struct profile *profile,
			      struct table *dropped)
{
	AUTO(build_done) struct build scratch = BUILD_OF(exclusions->map);

	if (exclusions->patterns.n_rows == 0)
		return 0;
	exclusions->map->excluded = exclusions->patterns;
	return drop_entries(exclusions, &scratch, profile, dropped);
}

int exclusions_enforce(const struct exclusions *exclusions, struct profile *profile,
		       struct fault *fault)
{
	int r = exclusions_enforce_noting(exclusions, profile, NULL);

	return r < 0 ? fault_from_errno(fault, r) : 0;
}
