/*
 * Where metadata cannot be read through the device, each open waits for the disk and the queue runs
 * dry. Scouts are forked workers that look the listed paths up ahead of the reads, several at once.
 * Where a list has no addresses, they also find out how its data lies.
 */
#pragma once

#include <sys/types.h>

#include "system/listed_mount.h"

#define N_SCOUTS 8

struct scouting {
	const struct list *list;
	const struct listed_mount *targets;
	const bool *absent; /* for each file system: it is none of their business */
	bool rotating;	    /* then they go in the disk's order, and else in order of need */
	bool may_open_files;
};

/* All zeroes is none. */
struct scouts {
	pid_t pids[N_SCOUTS];
	/* For each extent with no address: a number that ascends along the disk. May be NULL. */
	uint64_t *places;
	size_t places_bytes;
};

/* Starts none if every file system has its addresses and its metadata listed. */
void scouts_start(struct scouts *scouts, const struct scouting *scouting);

/* Waits a moment for them, and returns whether any is still at work. */
bool scouts_are_out(struct scouts *scouts);

/* Ends those that are left. */
void scouts_done(struct scouts *scouts);
