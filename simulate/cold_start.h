/* The reads that a start makes with no prefetch, in order of need. */
#pragma once

#include "blocklist/profile.h"
#include "simulate/disk_placement.h"
#include "simulate/playback.h"

/* How much of the data was asked for by recorded reads, and how much by modelled ones. */
struct cold_sources {
	uint64_t recorded_bytes, modelled_bytes;
};

/*
 * Plays the reads that the normalized profile has recorded. For listed data that they leave out,
 * a miss reads the aligned stretch of read_ahead_bytes that holds it. Sets the player's window.
 */
int cold_start_play(const struct disk_placement *placement, const struct profile *profile,
		    uint64_t read_ahead_bytes, struct player *player, struct cold_sources *ret);
