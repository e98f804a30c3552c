/* Absolute paths with a shell's wildcards. */
#pragma once

#include <stdbool.h>

/*
 * Whether the path, or a folder above it, fits the pattern. A wildcard stays within a name and
 * takes a leading dot too. The name "**" stands for any number of folders, and "$USER" for any
 * name. A name that is spelt just as the pattern's also fits.
 */
bool pattern_covers(const char *pattern, const char *path);

/* Whether it covers everything beneath the folder. */
bool pattern_covers_all_in(const char *pattern, const char *folder);
