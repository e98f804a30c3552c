/* What a running system does about gathering: judges it, asks for it, and follows it up. */
#pragma once

#include "gather/record.h"
#include "simulate/gathering.h"
#include "system/status_file.h"
#include "upkeep/state.h"

struct gathering_prospect {
	struct gathering_estimate estimate;
	const char *model; /* the name of the disk model */
	bool is_refused;
	struct fault refusal;
};

/* Judges the list that the running system boots with, loaded whole. */
int gathering_judge(const struct root *root, const struct settings *settings,
		    const struct list *list, struct gathering_prospect *ret);

static inline bool gathering_pays(const struct gathering_prospect *prospect)
{
	return !prospect->is_refused && gathering_gain(&prospect->estimate) >= MIN_GATHERING_GAIN;
}

int gathering_request(const struct root *root, const struct state_paths *state);

/* The result of the last gathering. One that left none is given as "interrupted". */
struct status_file gathering_load_record(const struct root *root, const struct state_paths *state);

/* True from the start of a gathering until gathering_follow_up(): blocks may have moved. */
bool gathering_needs_mapping(const struct status_file *record);

/*
 * For the refresh after boot, once the list is up to date. Completes the record of a gathering,
 * and asks for another if the settings want that and it would pay. Returns 1 if it asked.
 */
int gathering_follow_up(const struct root *root, const struct settings *settings,
			const struct status_file *boot, const struct list *list);
