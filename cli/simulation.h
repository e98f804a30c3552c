/* A list played on a disk model, for the simulate and report verbs. */
#pragma once

#include "blocklist/disk_model.h"
#include "blocklist/profile.h"
#include "cli/lists.h"

enum scenario {
	SCENARIO_COLD,	     /* in order of need, with the kernel's read-ahead */
	SCENARIO_REPLAYED,   /* as the replayer schedules it */
	SCENARIO_CONTIGUOUS, /* as if the listed blocks lay together */
	N_SCENARIOS,
};

struct played_read {
	uint64_t physical_bytes; /* on the model's disk */
	uint64_t offset_bytes;	 /* in the file; 0 for metadata */
	uint64_t disk_nsec;	 /* its part of the disk time; these add up to the playback's */
	uint32_t length_bytes;
	uint32_t file; /* in the list: that holds the data, or one that the metadata serves */
	uint8_t kind;  /* an extent_kind */
	bool seek;
};

struct playback {
	struct played_read *reads; /* in the order in which the disk serves them */
	size_t n_reads, capacity;
	uint64_t disk_nsec, n_seeks, n_bytes;
};

/* All zeroes is an empty one. */
struct simulation {
	struct disk_model model;
	struct profile profile; /* the list's, normalized */
	struct playback playbacks[N_SCENARIOS];
	bool has_times;	    /* if not, the order of need is a guess */
	bool has_addresses; /* if not, the files' places on the disk are made up */
	bool has_reads;	    /* if not, all read-ahead is modelled and none was recorded */
};

void simulation_done(struct simulation *simulation);

/* For a list loaded whole. Reports its own failure; VERB_BAD_USAGE for a bad model option. */
int simulation_run(const struct chosen_list *chosen, const struct options *options,
		   struct simulation *ret);

/* The members that `simulate --json` prints. */
void simulation_add_json(json_object *object, const struct simulation *simulation);
