/* Models the seeks, rotation, look-ahead and queue of a rotating disk, and two kinds of flash. */
#include "blocklist/disk_model.h"

#include <string.h>

#define NSEC_IN_USEC 1000ULL
#define NSEC_IN_SEC 1000000000ULL
#define MEGABYTE 1000000ULL

static const struct disk_model models[] = {
	{
		.name = "hdd",
		.bytes_per_sec = 100 * MEGABYTE,
		.command_nsec = 100 * NSEC_IN_USEC,
		.n_parallel = 1,
		.rpm = 5400,
		.seek_min_nsec = 1500 * NSEC_IN_USEC,
		.seek_stroke_nsec = 20500 * NSEC_IN_USEC,
		.stroke_bytes = 500000 * MEGABYTE,
		.look_ahead_bytes = 512 * 1024ULL,
		.max_wait_nsec = NSEC_IN_SEC / 2,
	},
	{
		.name = "emmc",
		.bytes_per_sec = 100 * MEGABYTE,
		.command_nsec = 500 * NSEC_IN_USEC,
		.n_parallel = 1,
	},
	{
		.name = "ssd",
		.bytes_per_sec = 500 * MEGABYTE,
		.command_nsec = 100 * NSEC_IN_USEC,
		.n_parallel = DISK_QUEUE_DEPTH,
	},
};

const struct disk_model *disk_model_find(const char *name)
{
	for (size_t i = 0; i < N_ELEMENTS(models); i++)
		if (strcmp(models[i].name, name) == 0)
			return &models[i];
	return NULL;
}

static uint64_t square_root(uint64_t value)
{
	uint64_t root = 0;

	for (uint64_t bit = 1ULL << 31; bit > 0; bit >>= 1)
		if ((root | bit) * (root | bit) <= value)
			root |= bit;
	return root;
}

uint64_t disk_transfer_nsec(const struct disk_model *model, uint64_t bytes)
{
	uint64_t rate = model->bytes_per_sec;

	/* In two parts, since bytes * NSEC_IN_SEC overflows at 18 GB. */
	return bytes / rate * NSEC_IN_SEC + bytes % rate * NSEC_IN_SEC / rate;
}

uint64_t disk_rotation_nsec(const struct disk_model *model)
{
	return model->rpm ? 60 * NSEC_IN_SEC / model->rpm : 0;
}

uint64_t disk_seek_nsec(const struct disk_model *model, uint64_t distance_bytes)
{
	if (model->rpm == 0)
		return 0;
	return model->seek_min_nsec + model->seek_stroke_nsec * square_root(distance_bytes) /
					      MAX(square_root(model->stroke_bytes), 1);
}

uint64_t disk_flush_nsec(const struct disk_model *model)
{
	return MAX(disk_rotation_nsec(model), model->command_nsec);
}

/* When offset next passes the head. The disk is one spiral, read at the transfer rate. */
static uint64_t next_pass_nsec(const struct disk_model *model, uint64_t offset, uint64_t from_nsec)
{
	uint64_t turn = MAX(disk_rotation_nsec(model), 1);
	uint64_t angle = disk_transfer_nsec(model, offset) % turn;

	return from_nsec + (angle + turn - from_nsec % turn) % turn;
}

/* When the look-ahead buffer holds everything before offset; 0 if it does already. */
static uint64_t buffered_nsec(const struct disk_model *model, const struct disk_head *head,
			      uint64_t offset)
{
	if (offset <= head->media_offset)
		return 0;
	return head->media_nsec + disk_transfer_nsec(model, offset - head->media_offset);
}

static struct disk_cost rotational_cost(const struct disk_model *model,
					const struct disk_head *head, const struct disk_read *read,
					uint64_t now_nsec)
{
	uint64_t buffer_end = head->offset + model->look_ahead_bytes;
	uint64_t read_end = read->offset + read->length;
	struct disk_cost cost = { .head = *head };
	uint64_t first_nsec;

	cost.seek = !head->loaded || read->offset < head->offset || read->offset > buffer_end;
	if (cost.seek) {
		uint64_t distance = read->offset > head->offset ? read->offset - head->offset
								: head->offset - read->offset;

		first_nsec = next_pass_nsec(model, read->offset,
					    now_nsec + disk_seek_nsec(model, distance));
		cost.head.media_offset = read->offset;
		cost.head.media_nsec = first_nsec;
	} else {
		first_nsec = MAX(buffered_nsec(model, head, read->offset), now_nsec);
		/* A full buffer stops reading, and resumes when its next sector comes round. */
		if (buffered_nsec(model, head, buffer_end) < now_nsec) {
			cost.head.media_offset = buffer_end;
			cost.head.media_nsec = next_pass_nsec(model, buffer_end, now_nsec);
		}
	}

	cost.head.loaded = true;
	cost.head.offset = read_end;
	cost.positioning_nsec = first_nsec - now_nsec;
	cost.total_nsec =
		MAX(buffered_nsec(model, &cost.head, read_end), now_nsec + model->command_nsec) -
		now_nsec;
	return cost;
}

/* Commands overlap, but their transfers take turns on one link, which is free at media_nsec. */
static struct disk_cost flash_cost(const struct disk_model *model, const struct disk_head *head,
				   const struct disk_read *read, uint64_t now_nsec)
{
	uint64_t first_nsec = MAX(now_nsec + model->command_nsec, head->media_nsec);
	uint64_t last_nsec = first_nsec + disk_transfer_nsec(model, read->length);
	uint64_t read_end = read->offset + read->length;

	return (struct disk_cost){
		.positioning_nsec = first_nsec - now_nsec,
		.total_nsec = last_nsec - now_nsec,
		.head = { true, read_end, read_end, last_nsec },
	};
}

struct disk_cost disk_read_cost(const struct disk_model *model, const struct disk_head *head,
				const struct disk_read *read, uint64_t now_nsec)
{
	return model->rpm ? rotational_cost(model, head, read, now_nsec)
			  : flash_cost(model, head, read, now_nsec);
}

size_t disk_next_read(const struct disk_model *model, const struct disk_head *head,
		      const struct disk_read *queue, size_t n, uint64_t now_nsec)
{
	uint64_t best_nsec = UINT64_MAX;
	size_t best = 0;

	if (model->rpm == 0 || now_nsec >= queue[0].arrival_nsec + model->max_wait_nsec)
		return 0;

	for (size_t i = 0; i < n && i < DISK_QUEUE_DEPTH; i++) {
		uint64_t nsec = disk_read_cost(model, head, &queue[i], now_nsec).positioning_nsec;

		/* Of buffered reads take the lowest, before the buffer drops its data. */
		if (nsec < best_nsec ||
		    (nsec == best_nsec && queue[i].offset < queue[best].offset)) {
			best_nsec = nsec;
			best = i;
		}
	}
	return best;
}
