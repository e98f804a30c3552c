/* Matches absolute paths against patterns with a shell's wildcards. */
#pragma once

#include <stdbool.h>

/*
 * True if the path, or a folder above it, matches. A wildcard stays within one name, and matches a
 * leading dot too. The name "**" stands for any number of folders, and "$USER" for any name. A name
 * that equals the pattern's literally also matches.
 */
bool pattern_covers(const char *pattern, const char *path);

/* True if the pattern covers everything beneath the folder. */
bool pattern_covers_all_in(const char *pattern, const char *folder);
