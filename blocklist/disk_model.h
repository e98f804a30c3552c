/* What a read costs on a simulated disk. Pure and integer-only; times are in nanoseconds. */
#pragma once

#include "base/util.h"

/* How many waiting reads a disk can choose between. */
#define DISK_QUEUE_DEPTH 16

/* Copy a named model to change its figures. */
struct disk_model {
	const char *name;
	uint64_t bytes_per_sec; /* above zero; shared by the commands in flight */
	uint64_t command_nsec;
	uint32_t n_parallel; /* commands served at a time, 1 to DISK_QUEUE_DEPTH */
	uint32_t rpm;	     /* 0 for flash, which uses none of the fields below */
	uint64_t seek_min_nsec;
	uint64_t seek_stroke_nsec; /* added for a seek across stroke_bytes */
	uint64_t stroke_bytes;
	uint64_t look_ahead_bytes;
	uint64_t max_wait_nsec; /* a read that has waited this long goes next */
};

/* The state of a disk between reads. All zeroes is a disk that has read nothing yet. */
struct disk_head {
	bool loaded;
	uint64_t offset; /* where the last read ended */
	/* media_offset is read at media_nsec, and later bytes follow at the transfer rate. */
	uint64_t media_offset;
	uint64_t media_nsec;
};

struct disk_read {
	uint64_t offset;
	uint64_t length;
	uint64_t arrival_nsec; /* used only to choose among queued reads */
};

struct disk_cost {
	uint64_t positioning_nsec; /* until the first byte */
	uint64_t total_nsec;	   /* until the last byte */
	bool seek;
	struct disk_head head; /* the state after this read */
};

/* Returns "hdd", "emmc" or "ssd", and NULL for any other name. */
const struct disk_model *disk_model_find(const char *name);

uint64_t disk_transfer_nsec(const struct disk_model *model, uint64_t bytes);

/* One turn of the platter; 0 for flash. */
uint64_t disk_rotation_nsec(const struct disk_model *model);

/* Moving the arm, without the wait for the sector; 0 for flash. */
uint64_t disk_seek_nsec(const struct disk_model *model, uint64_t distance_bytes);

/* The cost of a cache flush: a rotation, or one command on flash. */
uint64_t disk_flush_nsec(const struct disk_model *model);

/* The cost of starting a read at now_nsec. If the read is made, continue with the returned head. */
struct disk_cost disk_read_cost(const struct disk_model *model, const struct disk_head *head,
				const struct disk_read *read, uint64_t now_nsec);

/* The index of the read to serve next, among n > 0 that wait in order of arrival. */
size_t disk_next_read(const struct disk_model *model, const struct disk_head *head,
		      const struct disk_read *queue, size_t n, uint64_t now_nsec);
