/* Matches paths against patterns, name by name. */
#include "base/pattern.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"

/* Takes the next name of a path, or an empty one at its end. */
static struct text take_name(const char **path)
{
	struct text name = { .at = *path + strspn(*path, "/") };

	*path = name.end = strchrnul(name.at, '/');
	return name;
}

static bool name_fits(struct text wanted, struct text name)
{
	char pattern[NAME_MAX + 1], string[NAME_MAX + 1];

	*(char *)mempcpy(pattern, wanted.at, MIN(text_bytes(wanted), NAME_MAX)) = '\0';
	*(char *)mempcpy(string, name.at, MIN(text_bytes(name), NAME_MAX)) = '\0';
	return strcmp(pattern, string) == 0 || strcmp(pattern, "$USER") == 0 ||
	       fnmatch(pattern, string, 0) == 0;
}

bool pattern_covers(const char *pattern, const char *path)
{
	/* Only the latest "**" is ever retried, so no pattern takes exponential time. */
	const char *retry_pattern = NULL, *retry_path = NULL;

	for (;;) {
		struct text wanted = take_name(&pattern), name;

		if (wanted.at == wanted.end)
			return true;
		if (text_is(wanted, "**")) {
			retry_pattern = pattern;
			retry_path = path;
			continue;
		}
		name = take_name(&path);
		if (name.at == name.end)
			return false;
		if (name_fits(wanted, name))
			continue;
		if (!retry_pattern)
			return false;
		take_name(&retry_path);
		pattern = retry_pattern;
		path = retry_path;
	}
}

bool pattern_covers_all_in(const char *pattern, const char *folder)
{
	char inside[MAX_PATH_BYTES + sizeof("/\1")];

	/* Test with an impossible file name, which only a match-all pattern fits. */
	snprintf(inside, sizeof(inside), "%s/\1", folder);
	return pattern_covers(pattern, inside);
}
