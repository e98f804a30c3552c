/* Estimates what a gathering on a running system would gain. */
#pragma once

#include "simulate/simulation.h"

/* A gathering that would save less of a prefetched boot's disk time is not made. */
#define MIN_GATHERING_GAIN 0.10

struct gathering_estimate {
	uint64_t n_files, n_bytes;
	uint64_t before_nsec, after_nsec; /* the disk time of a prefetched boot */
};

/* For a list loaded whole. */
int gathering_estimate(const struct list *list, const struct simulation_parameters *parameters,
		       struct gathering_estimate *ret);

double gathering_gain(const struct gathering_estimate *estimate);
