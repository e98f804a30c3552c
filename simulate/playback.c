/* Keeps a window of reads in flight on a disk model, and adds up what they cost. */
#include "simulate/playback.h"

/*
 * Reads reach the disk one after another, so an idle disk starts on the first. Given them all at
 * once, it would start in the middle of a contiguous run, and have to seek back.
 */
#define SUBMIT_NSEC 1

static struct flight *flight_at(struct player *player, size_t age)
{
	return &player->flights[(player->oldest + age) % PLAYER_SLOTS];
}

/* The read that the disk serves next, among those that have arrived by start_nsec. */
static struct flight *choose(struct player *player, uint64_t start_nsec)
{
	struct flight *flights[DISK_QUEUE_DEPTH] = { flight_at(player, 0) };
	struct disk_read queue[DISK_QUEUE_DEPTH];
	size_t n = 0;

	for (size_t age = 0; age < player->n_flights && n < DISK_QUEUE_DEPTH; age++) {
		struct flight *flight = flight_at(player, age);

		if (flight->served || flight->arrival_nsec > start_nsec)
			continue;
		flights[n] = flight;
		queue[n++] = (struct disk_read){ flight->read.physical_bytes,
						 flight->read.length_bytes, flight->arrival_nsec };
	}
	return flights[n > 1 ? disk_next_read(player->model, &player->head, queue, n, start_nsec)
			     : 0];
}

static void serve_one(struct player *player)
{
	struct playback *playback = player->playback;
	uint64_t *free_nsec = player->free_nsec, start_nsec;
	struct flight *flight;
	struct disk_read read;
	struct disk_cost cost;

	for (uint32_t i = 1; i < player->model->n_parallel; i++)
		if (player->free_nsec[i] < *free_nsec)
			free_nsec = &player->free_nsec[i];
	start_nsec = MAX(*free_nsec, flight_at(player, 0)->arrival_nsec);
	flight = choose(player, start_nsec);
	read = (struct disk_read){ flight->read.physical_bytes, flight->read.length_bytes, 0 };
	cost = disk_read_cost(player->model, &player->head, &read, start_nsec);

	player->head = cost.head;
	flight->served = true;
	flight->end_nsec = *free_nsec = start_nsec + cost.total_nsec;
	flight->read.seek = cost.seek;
	/* Reads end in the order in which they start, so this counts no overlap twice. */
	flight->read.disk_nsec = flight->end_nsec - MAX(start_nsec, player->busy_until_nsec);
	player->busy_until_nsec = flight->end_nsec;

	playback->reads[playback->n_reads++] = flight->read;
	playback->disk_nsec += flight->read.disk_nsec;
	playback->n_seeks += cost.seek;
	playback->n_bytes += read.length;
}

static void retire_oldest(struct player *player)
{
	const struct flight *oldest = flight_at(player, 0);

	while (!oldest->served)
		serve_one(player);
	player->now_nsec = MAX(player->now_nsec, oldest->end_nsec);
	player->n_bytes -= oldest->read.length_bytes;
	player->oldest = (player->oldest + 1) % PLAYER_SLOTS;
	player->n_flights--;
}

static int submit(void *context, const struct list_extent *extent)
{
	struct player *player = context;
	struct playback *playback = player->playback;
	struct played_read read = { .physical_bytes = extent->physical_bytes,
				    .offset_bytes = extent->offset_bytes,
				    .asked_bytes = extent->length_bytes,
				    .file = extent->file,
				    .kind = extent->kind };

	for (uint32_t left = extent->length_bytes; left > 0; left -= read.length_bytes) {
		size_t n_needed = playback->n_reads + PLAYER_SLOTS + 1;

		if (playback->n_reads >= MAX_PLAYED_READS)
			return -E2BIG;
		if (ARRAY_RESERVE(playback->reads, playback->capacity, n_needed) < 0)
			return -ENOMEM;
		while (player->n_flights >= player->max_reads ||
		       player->n_bytes >= player->max_bytes)
			retire_oldest(player);

		read.length_bytes = MIN(left, PLAYED_READ_BYTES);
		*flight_at(player, player->n_flights++) =
			(struct flight){ .read = read, .arrival_nsec = player->now_nsec };
		player->n_bytes += read.length_bytes;
		player->now_nsec += SUBMIT_NSEC;
		read.asked_bytes = 0;
		read.physical_bytes += read.length_bytes;
		read.offset_bytes += read.kind == EXTENT_DATA ? read.length_bytes : 0;
	}
	return 0;
}

int player_submit(struct player *player, const struct list_extent *extent)
{
	return player->packing ? packing_translate(player->packing, extent, submit, player)
			       : submit(player, extent);
}

void player_drain(struct player *player)
{
	while (player->n_flights > 0)
		retire_oldest(player);
}
