/* Pairs old paths with new ones that differ only in their versions. Looks at no file. */
#pragma once

#include "base/table.h"

/*
 * old and new have paths as keys, and none in common. Adds each old path that has a successor to
 * ret, with a const char * that points to a key of new. No path is in two pairs.
 */
int pair_renamed(const struct table *old, const struct table *new, struct table *ret);
