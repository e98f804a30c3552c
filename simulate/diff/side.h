/* One side of a diff: what a boot reads of each file, and the simulated time that it takes. */
#pragma once

#include "base/table.h"
#include "simulate/simulation.h"

struct file_cost {
	uint64_t data_bytes;
	uint64_t disk_nsec; /* in the replay */
	bool is_unsized;    /* it is read whole, and its size is unknown */
};

/* All zeroes is an empty one. */
struct diff_side {
	const char *name;
	bool is_list;
	uint64_t input_bytes;
	struct list list;
	struct profile profile;

	struct table files; /* a struct file_cost for each path with data */
	size_t n_unsized;
	size_t n_borrowed; /* whole files that are taken to have the other side's size */
	uint64_t data_bytes, metadata_bytes;
	uint64_t replayed_nsec;
	bool has_addresses;
};

void diff_side_done(struct diff_side *side);

/* Each sets the fault on failure. */

/* Takes a list or the text of a profile. The name must outlive the side. */
int diff_side_parse(struct diff_side *side, const char *name, const char *bytes, size_t n_bytes,
		    struct fault *fault);

/* Fills in the costs. Each side may supply the sizes that the other lacks. */
int diff_sides_measure(struct diff_side *old, struct diff_side *new,
		       const struct simulation_parameters *parameters, struct fault *fault);
