/* Parses the limits past which a verb fails a pipeline. */
#pragma once

#include "cli/options.h"

/* Each logs a bad value, and returns VERB_BAD_USAGE for it. */
int parse_min_fit(const char *text, double *ret_percent);
int parse_max_growth(const char *text, uint64_t *ret_bytes);
