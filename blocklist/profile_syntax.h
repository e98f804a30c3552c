/* What the profile's reader and writer must agree on for a path to come back unchanged. */
#pragma once

#include "blocklist/text.h"

/* If the text begins with an escape, takes it and returns its byte. Otherwise -EINVAL. */
int profile_take_escape(struct text *text);

/* Where a space in a path may have been meant as the tab before fields. NULL if nowhere. */
const char *profile_find_ambiguous_space(struct text path);
