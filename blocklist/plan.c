/* Removes overlaps from a list's extents, joins neighbours and sorts them. */
#include "blocklist/plan.h"

#include <stdlib.h>

#include "base/overlap.h"

/* Extents first used further apart than this stay separate, to keep their own times. */
#define CLOSE_TOGETHER_MS 250

#define RETURN_IF_DIFFERENT(a, b)                                                                  \
	do {                                                                                       \
		if ((a) != (b))                                                                    \
			return COMPARE(a, b);                                                      \
	} while (0)

/* Identifies what an extent can overlap in: one file system's metadata, or one file's data. */
static uint64_t space_of(const struct list *list, const struct list_extent *extent)
{
	if (extent->kind == EXTENT_METADATA)
		return list_extent_filesystem(list, extent);
	return (uint64_t)MAX_FILESYSTEMS + extent->file;
}

static uint64_t start_of(const struct list_extent *extent)
{
	return extent->kind == EXTENT_METADATA ? extent->physical_bytes : extent->offset_bytes;
}

/* Moves an extent's start forward, leaving its length to the caller. */
static void advance(const struct list *list, struct list_extent *extent, uint64_t n_bytes)
{
	extent->physical_bytes =
		list_extent_has_address(list, extent) ? extent->physical_bytes + n_bytes : 0;
	extent->offset_bytes = extent->kind == EXTENT_DATA ? extent->offset_bytes + n_bytes : 0;
}

/* True if next follows run directly, so that one read can serve both. */
static bool continues(const struct list *list, const struct list_extent *run,
		      const struct list_extent *next)
{
	if (space_of(list, run) != space_of(list, next) || run->batch != next->batch ||
	    run->flags != next->flags)
		return false;
	if (start_of(run) + run->length_bytes != start_of(next))
		return false;
	return !list_extent_has_address(list, run) ||
	       run->physical_bytes + run->length_bytes == next->physical_bytes;
}

/* Earliest use first. Compares every field, so that the input's order cannot affect the result. */
static int compare_uses(const struct list_extent *a, const struct list_extent *b)
{
	RETURN_IF_DIFFERENT(a->first_use_ms, b->first_use_ms);
	RETURN_IF_DIFFERENT(a->file, b->file);
	RETURN_IF_DIFFERENT(a->offset_bytes, b->offset_bytes);
	RETURN_IF_DIFFERENT(a->physical_bytes, b->physical_bytes);
	RETURN_IF_DIFFERENT(a->length_bytes, b->length_bytes);
	RETURN_IF_DIFFERENT(a->batch, b->batch);
	return COMPARE(a->flags, b->flags);
}

static void absorb(struct list_extent *run, const struct list_extent *next, uint32_t n_bytes)
{
	if (compare_uses(next, run) < 0) {
		run->first_use_ms = next->first_use_ms;
		run->file = next->file;
	}
	run->length_bytes += n_bytes;
}

static void sort_extents(struct list *list, int (*compare)(const void *, const void *, void *))
{
	if (list->n_extents > 1)
		qsort_r(list->extents, list->n_extents, sizeof(*list->extents), compare, list);
}

/* By space, and then by use: where extents overlap, the earliest use keeps the bytes. */
static int compare_claims(const void *left, const void *right, void *list)
{
	const struct list_extent *a = left, *b = right;

	RETURN_IF_DIFFERENT(space_of(list, a), space_of(list, b));
	return compare_uses(a, b);
}

struct merge {
	const struct list *list; /* in compare_claims() order; an extent's index is its rank */
	struct list merged;	 /* only its extents are used */
};

static int add_run(void *context, struct span run)
{
	struct merge *merge = context;
	struct list *merged = &merge->merged;
	struct list_extent piece = merge->list->extents[run.rank];

	advance(merge->list, &piece, run.start - start_of(&piece));
	while (run.start < run.end) {
		struct list_extent *last =
			merged->n_extents ? &merged->extents[merged->n_extents - 1] : NULL;
		bool joins = last && last->length_bytes < MAX_EXTENT_BYTES &&
			     last->first_use_ms == piece.first_use_ms &&
			     continues(merge->list, last, &piece);
		uint64_t room_bytes = MAX_EXTENT_BYTES - (joins ? last->length_bytes : 0);
		int r = 0;

		piece.length_bytes = MIN(run.end - run.start, room_bytes);
		if (joins)
			absorb(last, &piece, piece.length_bytes);
		else
			r = list_add_extent(merged, piece);
		if (r < 0)
			return r;
		advance(merge->list, &piece, piece.length_bytes);
		run.start += piece.length_bytes;
	}
	return 0;
}

int plan_merge(struct list *list)
{
	AUTO_FREE struct span *spans = calloc(list->n_extents + 1, sizeof(*spans));
	const struct list_extent *extents = list->extents;
	struct merge merge = { .list = list };
	size_t n_spans = 0;

	if (!spans)
		return -ENOMEM;
	sort_extents(list, compare_claims);

	for (size_t i = 0; i < list->n_extents; i++) {
		uint64_t start = start_of(&extents[i]);
		int r;

		spans[n_spans++] = (struct span){ start, start + extents[i].length_bytes, i };
		if (i + 1 < list->n_extents &&
		    space_of(list, &extents[i]) == space_of(list, &extents[i + 1]))
			continue;
		r = overlap_resolve(spans, n_spans, add_run, &merge);
		if (r < 0) {
			list_done(&merge.merged);
			return r;
		}
		n_spans = 0;
	}

	free(list->extents);
	list->extents = merge.merged.extents;
	list->n_extents = merge.merged.n_extents;
	list->extents_capacity = merge.merged.extents_capacity;
	return 0;
}

/* By batch, kind, file system and address. Extents with no address come last, and tie. */
static int compare_places(const struct list *list, const struct list_extent *a,
			  const struct list_extent *b)
{
	RETURN_IF_DIFFERENT(a->batch, b->batch);
	RETURN_IF_DIFFERENT(a->kind, b->kind);
	RETURN_IF_DIFFERENT(list_extent_filesystem(list, a), list_extent_filesystem(list, b));
	RETURN_IF_DIFFERENT(!list_extent_has_address(list, a), !list_extent_has_address(list, b));
	return list_extent_has_address(list, a) ? COMPARE(a->physical_bytes, b->physical_bytes) : 0;
}

static int compare_for_joining(const void *left, const void *right, void *list)
{
	const struct list_extent *a = left, *b = right;
	int in_file = COMPARE(a->file, b->file) ?: COMPARE(a->offset_bytes, b->offset_bytes);

	return compare_places(list, a, b) ?: in_file ?: compare_uses(a, b);
}

static int compare_for_reading(const void *left, const void *right, void *list)
{
	return compare_places(list, left, right) ?: compare_uses(left, right);
}

/* Joins adjacent extents used at about the same time. A slowly read file stays in pieces. */
static void join_close_neighbours(struct list *list)
{
	size_t n_runs = 0;

	for (size_t i = 0; i < list->n_extents;) {
		struct list_extent run = list->extents[i++];
		uint32_t latest_ms = run.first_use_ms;

		for (; i < list->n_extents; i++) {
			const struct list_extent *next = &list->extents[i];
			uint32_t earliest_ms = MIN(run.first_use_ms, next->first_use_ms);

			latest_ms = MAX(latest_ms, next->first_use_ms);
			if (!continues(list, &run, next) ||
			    latest_ms - earliest_ms > CLOSE_TOGETHER_MS ||
			    (uint64_t)run.length_bytes + next->length_bytes > MAX_EXTENT_BYTES)
				break;
			absorb(&run, next, next->length_bytes);
		}
		list->extents[n_runs++] = run;
	}
	list->n_extents = n_runs;
}

int plan_order(struct list *list)
{
	sort_extents(list, compare_for_joining);
	join_close_neighbours(list);
	sort_extents(list, compare_for_reading);
	return 0;
}

int plan_list(struct list *list)
{
	for (size_t i = 0; i < list->n_extents; i++)
		list->extents[i].batch = 0;
	return plan_merge(list) ?: plan_order(list) ?: plan_batches(list) ?: plan_order(list);
}
