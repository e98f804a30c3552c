/* The files that switch bootwarm on in a root. */
#pragma once

#include "system/root.h"

/* All of them are there, for the generator that is in use. */
bool setup_is_enabled(const struct root *root);

/* Any of them is there. */
bool setup_has_traces(const struct root *root);

/* Reports each part of bootwarm that is not installed in the root, and returns how many. */
unsigned setup_count_missing(const struct root *root);

/* These report their own failure. Both may be repeated, and setup_remove() follows a failed add. */
int setup_add(const struct root *root);
int setup_remove(const struct root *root);
