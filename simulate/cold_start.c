/* Plays a cold start: the recorded reads, and modelled read-ahead for data that has none. */
#include "simulate/cold_start.h"

#include <stdlib.h>

#include "base/overlap.h"
#include "base/range.h"
#include "blocklist/kernel_modules.h"

#define RANK_RECORDED 0

struct cold_start {
	const struct disk_placement *placement;
	uint64_t window_bytes; /* of the kernel's read-ahead */
	struct cold_sources sources;
	struct list_extent *reads;
	size_t n_reads, reads_capacity;
	/* The current file and its spans. A modelled span's rank is its time plus one. */
	uint32_t file;
	struct span *spans;
	size_t n_spans, spans_capacity;
};

static void cold_start_done(struct cold_start *cold)
{
	free(cold->reads);
	free(cold->spans);
}

static int add_read(struct cold_start *cold, struct list_extent read)
{
	if (cold->n_reads >= MAX_PLAYED_READS)
		return -E2BIG;
	if (ARRAY_RESERVE(cold->reads, cold->reads_capacity, cold->n_reads + 1) < 0)
		return -ENOMEM;
	cold->reads[cold->n_reads++] = read;
	return 0;
}

/* Adds one request for each contiguous piece of the disk that the range lies on. */
static int add_file_read(struct cold_start *cold, uint64_t start, uint64_t end, uint32_t time_ms)
{
	struct list_extent *last = NULL;

	for (uint64_t n_bytes; start < end; start += n_bytes) {
		struct list_extent read = {
			.physical_bytes =
				disk_placement_locate(cold->placement, cold->file, start, &n_bytes),
			.offset_bytes = start,
			.file = cold->file,
			.first_use_ms = time_ms,
			.kind = EXTENT_DATA,
		};
		int r;

		read.length_bytes = n_bytes = MIN(n_bytes, end - start);
		if (last && last->physical_bytes + last->length_bytes == read.physical_bytes) {
			last->length_bytes += n_bytes;
			continue;
		}
		r = add_read(cold, read);
		if (r < 0)
			return r;
		last = &cold->reads[cold->n_reads - 1];
	}
	return 0;
}

static int add_span(struct cold_start *cold, struct span span)
{
	if (ARRAY_RESERVE(cold->spans, cold->spans_capacity, cold->n_spans + 1) < 0)
		return -ENOMEM;
	cold->spans[cold->n_spans++] = span;
	return 0;
}

/* Reads that were recorded for a file of another size are ignored: it was another build. */
static int add_recorded(struct cold_start *cold, const struct profile_entry *entry)
{
	uint64_t size_bytes = cold->placement->list.files[cold->file].size_bytes, done_bytes = 0;
	uint64_t file_bytes = disk_placement_file_bytes(cold->placement, cold->file);
	int r = 0;

	if (!entry || (entry->size_bytes && size_bytes && entry->size_bytes != size_bytes))
		return 0;
	for (size_t i = 0; r >= 0 && i < entry->n_reads; i++) {
		const struct use_range *read = &entry->reads[i];
		uint64_t start = MAX(round_down(read->offset_bytes, PAGE_BYTES), done_bytes);
		uint64_t end = read->offset_bytes + MIN(read->length_bytes, MAX_EXTENT_BYTES);

		end = MIN(round_up(end, PAGE_BYTES), file_bytes);
		if (start >= end)
			continue;
		done_bytes = end;
		cold->sources.recorded_bytes += end - start;
		r = add_span(cold, (struct span){ start, end, RANK_RECORDED });
		if (r >= 0)
			r = add_file_read(cold, start, end, read->first_use_ms);
	}
	return r;
}

static int add_miss(struct cold_start *cold, uint64_t start, uint64_t end, uint32_t time_ms)
{
	uint64_t file_bytes = disk_placement_file_bytes(cold->placement, cold->file);

	return add_span(cold, (struct span){ round_down(start, cold->window_bytes),
					     MIN(round_up(end, cold->window_bytes), file_bytes),
					     MIN(time_ms, TIME_UNKNOWN - 1) + 1 });
}

/* Models the listed data that no recorded read covers. Extents and recorded spans ascend. */
static int add_misses(struct cold_start *cold)
{
	const struct disk_placement *placement = cold->placement;
	size_t next = 0, n_recorded = cold->n_spans, last = placement->first_data[cold->file + 1];
	uint64_t at = 0;
	int r = 0;

	for (size_t i = placement->first_data[cold->file]; r >= 0 && i < last; i++) {
		const struct list_extent *used = &placement->list.extents[placement->data[i]];
		uint64_t end = used->offset_bytes + used->length_bytes;

		for (at = MAX(at, used->offset_bytes); r >= 0 && at < end;) {
			struct span read = next < n_recorded ? cold->spans[next]
							     : (struct span){ end, end, 0 };

			if (at < read.start)
				r = add_miss(cold, at, MIN(read.start, end), used->first_use_ms);
			if (read.start >= end)
				break;
			at = MAX(at, read.end);
			next++;
		}
	}
	return r;
}

static int add_modelled(void *context, struct span run)
{
	struct cold_start *cold = context;
	uint32_t time_ms = run.rank == TIME_UNKNOWN ? TIME_UNKNOWN : run.rank - 1;
	int r = 0;

	if (run.rank == RANK_RECORDED)
		return 0;
	cold->sources.modelled_bytes += run.end - run.start;
	for (uint64_t end; r >= 0 && run.start < run.end; run.start = end) {
		end = MIN(round_up(run.start + 1, cold->window_bytes), run.end);
		r = add_file_read(cold, run.start, end, time_ms);
	}
	return r;
}

static int add_file(struct cold_start *cold, const struct profile *profile, uint32_t file)
{
	int r;

	cold->file = file;
	cold->n_spans = 0;
	r = add_recorded(cold, profile_find(profile, list_file_path(&cold->placement->list, file)));
	if (r >= 0)
		r = add_misses(cold);
	return r < 0 ? r : overlap_resolve(cold->spans, cold->n_spans, add_modelled, cold);
}

/* Orders by time. Reads with equal times go file by file, each file's metadata first. */
static int compare_needs(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;
	int order = COMPARE(a->first_use_ms, b->first_use_ms) ?: COMPARE(a->file, b->file);

	if (order == 0)
		order = COMPARE(a->kind, b->kind) ?: COMPARE(a->offset_bytes, b->offset_bytes);
	return order ?: COMPARE(a->physical_bytes, b->physical_bytes);
}

int cold_start_play(const struct disk_placement *placement, const struct profile *profile,
		    uint64_t read_ahead_bytes, struct player *player, struct cold_sources *ret)
{
	AUTO(cold_start_done) struct cold_start cold = { .placement = placement };
	const struct list *list = &placement->list;
	int r = 0;

	cold.window_bytes = MAX(round_down(read_ahead_bytes, PAGE_BYTES), PAGE_BYTES);
	for (size_t i = 0; r >= 0 && i < list->n_extents; i++)
		if (list->extents[i].kind == EXTENT_METADATA &&
		    !file_is_another_kernels(list, list->extents[i].file,
					     placement->kernel_release))
			r = add_read(&cold, list->extents[i]);
	for (size_t file = 0; r >= 0 && file < list->n_files; file++)
		if (placement->first_data[file + 1] > placement->first_data[file])
			r = add_file(&cold, profile, file);
	if (r >= 0 && cold.n_reads > 0)
		qsort(cold.reads, cold.n_reads, sizeof(*cold.reads), compare_needs);

	player->max_reads = 1;
	player->max_bytes = UINT64_MAX;
	for (size_t i = 0; r >= 0 && i < cold.n_reads; i++)
		r = player_submit(player, &cold.reads[i]);
	if (r < 0)
		return r;
	player_drain(player);
	*ret = cold.sources;
	return 0;
}
