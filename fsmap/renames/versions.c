/* Tells which parts of a name are a version, and what is left without them. */
#include "fsmap/renames/versions.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "blocklist/kernel_modules.h"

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
	       (strstr(name, ".so") || strstr(name, ".cpython-") || has_dotted_version(path) ||
		path_is_under(path, "/usr/lib"));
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

/* Returns the end of what it has written, which is no longer than the name. */
static char *write_shape(char *out, const char *name)
{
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
	return out;
}

struct path shape_of(const char *path)
{
	const char *name = basename(path);
	struct path shape = { "" };

	write_shape(mempcpy(shape.text, path, name - path), name);
	return shape;
}

struct path stem_of(const char *path)
{
	struct path stem = { "" };

	memcpy(stem.text, path, basename(path) - path + strcspn(basename(path), DIGITS ".-"));
	return stem;
}

/* "libc-0.so", "libc.so.0" and "libc.so.0k" all give "libc.so". */
static void cut_library_version(char *shape)
{
	char *ending = strstr(shape, ".so");

	if (!ending || (ending[strlen(".so")] && strncmp(ending, ".so.0", strlen(".so.0")) != 0))
		return;
	if (ending - shape > 2 && strncmp(ending - 2, "-0", 2) == 0)
		ending -= 2;
	memcpy(ending, ".so", sizeof(".so"));
}

struct path lineage_of(const char *path)
{
	const char *release = path_kernel_release(path);
	struct path lineage = { "" }, start = { "" };
	char *out = lineage.text;

	/* A number in a module's name is no version, and its compression may change. */
	if (release && strchr(release, '/')) {
		snprintf(out, sizeof(lineage.text), "modules%s", strchr(release, '/'));
		out = strstr(strrchr(out, '/'), ".ko");
		if (out)
			out[strlen(".ko")] = '\0';
		return lineage;
	}
	for (const char *at = path, *end; *at; at = end) {
		char *name = start.text + (at - path);

		end = strchrnul(at + 1, '/');
		memcpy(name, at, end - at);
		out = has_version(start.text) ? write_shape(out, name) : stpcpy(out, name);
	}
	cut_library_version(strrchr(lineage.text, '/'));
	return lineage;
}
