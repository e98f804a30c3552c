/* The options that choose a disk model and change its figures. */
#pragma once

#include "blocklist/disk_model.h"
#include "cli/options.h"

/* Reports a bad value, and returns VERB_BAD_USAGE for it. */
int model_from_options(const struct model_options *options, struct disk_model *ret,
		       uint64_t *ret_read_ahead_bytes, uint64_t *ret_n_probes);
