/* Tells which parts of a name are a version, and what is left without them. */
#include "fsmap/renames/versions.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

bool has_dotted_version(const char *path)
{
	for (const char *at = basename(path); (at = strpbrk(at, DIGITS)); at++)
		if (at[1] == '.' && isdigit((unsigned char)at[2]))
			return true;
	return false;
}

bool has_version(const char *path)
{
	const char *name = basename(path);

	return strpbrk(name, DIGITS) &&
	       (strstr(name, ".so") || has_dotted_version(path) || path_is_under(path, "/usr/lib"));
}

bool is_soname(const char *path)
{
	const char *number = strstr(basename(path), ".so.");

	if (!number)
		return false;
	number += strlen(".so.");
	return *number && !number[strspn(number, DIGITS)];
}

int count_numbers(const char *path)
{
	int n = 0;

	for (const char *at = basename(path); (at = strpbrk(at, DIGITS)); at += strspn(at, DIGITS))
		n++;
	return n;
}

struct path shape_of(const char *path)
{
	const char *name = basename(path);
	struct path shape = { "" };
	char *out = mempcpy(shape.text, path, name - path);

	while (*name) {
		if (!isdigit((unsigned char)*name)) {
			*out++ = *name++;
			continue;
		}
		*out++ = '0';
		do
			name += 1 + strspn(name + 1, DIGITS);
		while (*name && strchr(".-_+", *name) && isdigit((unsigned char)name[1]));
	}
	return shape;
}

struct path stem_of(const char *path)
{
	struct path stem = { "" };

	memcpy(stem.text, path, basename(path) - path + strcspn(basename(path), DIGITS ".-"));
	return stem;
}
