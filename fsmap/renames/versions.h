/* Finds the version numbers in file names. Looks at no file. */
#pragma once

#include "base/limits.h"

struct path {
	char text[MAX_PATH_BYTES + 1];
};

/* Paths are absolute. All but lineage_of() look at the last name alone. */

/* Any number is a version in a library or under /usr/lib. Elsewhere it needs a dot. */
bool has_version(const char *path);

/* As in "python3.11". */
bool has_dotted_version(const char *path);

/* As in "libz.so.1", the name by which programs ask for a library. */
bool is_soname(const char *path);

/* 3 for "libz.so.1.2.13". */
int count_numbers(const char *path);

/* Replaces each version by 0: "/lib/libz.so.1.2.13" gives "/lib/libz.so.0". */
struct path shape_of(const char *path);

/* Cuts off the version: "/lib/libc-2.31.so" and "/lib/libc.so.6" both give "/lib/libc". */
struct path stem_of(const char *path);

/* What all versions of a file have in common, in every name of its path. */
struct path lineage_of(const char *path);
