/* Chooses the root and /usr among the partitions of a whole disk. */
#pragma once

#include "fsmap/backend.h"

/* Reorders the partitions. The fault is a clause such as "it is cut short". */
int partitions_open(struct partition *partitions, size_t n_partitions,
		    const struct image_choice *choice, struct fsmap **ret, struct fault *fault);
