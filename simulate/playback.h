/* Plays reads on a disk model, queued as the tests' simulated disk queues them. */
#pragma once

#include "blocklist/disk_model.h"
#include "simulate/packing.h"

#define PLAYER_SLOTS 128
/* A longer read goes to the disk as several. */
#define PLAYED_READ_BYTES MIB
/* Limits a simulation's reads. Only a list of terabytes needs more. */
#define MAX_PLAYED_READS (3 * (size_t)MAX_EXTENTS)

struct played_read {
	uint64_t physical_bytes; /* on the model's disk */
	uint64_t offset_bytes;	 /* in the file; 0 for metadata */
	uint64_t disk_nsec;	 /* its part of the disk time; these add up to the playback's */
	uint32_t length_bytes;
	uint32_t asked_bytes; /* before it was split for the disk; 0 in all pieces but the first */
	uint32_t file;	      /* as in struct list_extent */
	uint8_t kind;	      /* an extent_kind */
	bool seek;
};

/* Disk time is the time during which the disk serves at least one read. */
struct playback {
	struct played_read *reads; /* in the order in which the disk serves them */
	size_t n_reads, capacity;
	uint64_t disk_nsec, n_seeks, n_bytes;
};

/* A program that keeps a window of reads in flight, and the disk that serves them. */
struct player {
	const struct disk_model *model;
	struct playback *playback;
	size_t max_reads; /* in flight; 1 to PLAYER_SLOTS */
	uint64_t max_bytes;
	struct packing *packing; /* NULL if data is read as it is listed */

	/* The rest starts as zeroes. */
	struct flight {
		struct played_read read;
		uint64_t arrival_nsec, end_nsec;
		bool served;
	} flights[PLAYER_SLOTS];
	size_t oldest, n_flights;
	uint64_t n_bytes;
	uint64_t now_nsec; /* the program's clock */
	struct disk_head head;
	uint64_t free_nsec[DISK_QUEUE_DEPTH]; /* when each parallel command slot is free */
	uint64_t busy_until_nsec;
};

/* Waits for the oldest read until there is room, as the replayer does. -E2BIG at the limit. */
int player_submit(struct player *player, const struct list_extent *extent);

/* Waits for all reads. The playback is complete only after this. */
void player_drain(struct player *player);
