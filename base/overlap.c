/* Sweeps over spans in order of their starts, with a heap of those that are open. */
#include "base/overlap.h"

#include <stdlib.h>

#include "base/range.h"

/* The spans that the sweep has reached, with the lowest rank on top. */
struct heap {
	struct span *spans;
	size_t n;
};

static void heap_push(struct heap *heap, struct span span)
{
	size_t at = heap->n++;

	for (; at > 0 && heap->spans[(at - 1) / 2].rank > span.rank; at = (at - 1) / 2)
		heap->spans[at] = heap->spans[(at - 1) / 2];
	heap->spans[at] = span;
}

static void heap_pop(struct heap *heap)
{
	struct span last = heap->spans[--heap->n];
	size_t at = 0;

	for (size_t child = 1; child < heap->n; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->n && heap->spans[child + 1].rank < heap->spans[child].rank)
			child++;
		if (heap->spans[child].rank >= last.rank)
			break;
		heap->spans[at] = heap->spans[child];
	}
	heap->spans[at] = last;
}

static bool is_sorted(const struct span *spans, size_t n_spans)
{
	for (size_t i = 1; i < n_spans; i++)
		if (spans[i].start < spans[i - 1].start)
			return false;
	return true;
}

int overlap_resolve(struct span *spans, size_t n_spans,
		    int (*visit)(void *context, struct span run), void *context)
{
	/* The heap reuses the array slots that the sweep has passed. */
	struct heap heap = { .spans = spans };
	struct span run = { 0 };
	uint64_t position = 0;
	size_t next = 0;

	/* An exported profile is sorted already, and qsort() would still be slow on it. */
	if (!is_sorted(spans, n_spans))
		qsort(spans, n_spans, sizeof(*spans), compare_range_starts);

	while (next < n_spans || heap.n > 0) {
		if (heap.n == 0)
			position = spans[next].start;
		while (next < n_spans && spans[next].start <= position)
			heap_push(&heap, spans[next++]);
		while (heap.n > 0 && heap.spans[0].end <= position)
			heap_pop(&heap);
		if (heap.n == 0)
			continue;

		if (run.end != position || run.rank != heap.spans[0].rank) {
			int r = run.end > run.start ? visit(context, run) : 0;

			if (r < 0)
				return r;
			run = (struct span){ .start = position, .rank = heap.spans[0].rank };
		}
		position = MIN(heap.spans[0].end, next < n_spans ? spans[next].start : UINT64_MAX);
		run.end = position;
	}
	return run.end > run.start ? visit(context, run) : 0;
}
