/* A list played on a disk model, for the simulate and report verbs. */
#pragma once

#include "simulate/playback.h"
#include "blocklist/profile.h"
#include "cli/lists.h"

enum scenario {
	SCENARIO_COLD,	     /* in order of need, with the kernel's read-ahead */
	SCENARIO_REPLAYED,   /* as the replayer schedules it */
	SCENARIO_CONTIGUOUS, /* as if the listed blocks lay together */
	N_SCENARIOS,
};

/* All zeroes is an empty one. */
struct simulation {
	struct disk_model model;
	struct profile profile; /* the list's, normalized */
	struct playback playbacks[N_SCENARIOS];
	/* Of no file: see boot_reads.h. Empty unless the list is a boot's. */
	struct playback boot_reads[N_SCENARIOS];
	uint64_t n_probes;
	/* The kernel that is played, and a sentence that says so. NULL unless several are listed.
	 */
	char *kernel_release, *kernel_note;
	bool is_boot;
	bool has_times;	    /* if not, the order of need is a guess */
	bool has_addresses; /* if not, the files' places on the disk are made up */
	bool has_reads;	    /* if not, all read-ahead is modelled and none was recorded */
	bool has_metadata;  /* if not, some is made up */
	size_t n_filesystems;
	uint64_t read_ahead_bytes;
	uint64_t modelled_bytes; /* of the cold start's data, for which no read was recorded */
};

void simulation_done(struct simulation *simulation);

/* For a list loaded whole. Reports its own failure; VERB_BAD_USAGE for a bad model option. */
int simulation_run(const struct chosen_list *chosen, const struct options *options,
		   struct simulation *ret);

/* As the table and the JSON name it. */
const char *scenario_name(enum scenario scenario);

/* A scenario's playback and its boot reads together. It has figures only, and no reads. */
struct playback simulation_total(const struct simulation *simulation, enum scenario scenario);

/* The share of the cold start's disk time that a scenario saves. It can be negative. */
double simulation_gain(const struct simulation *simulation, enum scenario scenario);

/* A sentence for each thing that had to be guessed. Returns how many there are. */
#define MAX_SIMULATION_NOTES 7
size_t simulation_notes(const struct simulation *simulation, const char *ret[MAX_SIMULATION_NOTES]);

/* The members that `simulate --json` prints. */
void simulation_add_json(json_object *object, const struct simulation *simulation);
