/* Prints and parses lines of KEY=NUMBER words. */
#include "record/figures.h"

#include <inttypes.h>

#include "base/key_value.h"

const char *const figure_names[N_FIGURES] = {
	[FIGURE_TIME] = "time",
	[FIGURE_RECORDED] = "recorded",
	[FIGURE_LIMIT_BYTES] = "limit_bytes",
	[FIGURE_BOOT_MS] = "boot_ms",
	[FIGURE_WORKING_MS] = "working_ms",
	[FIGURE_REPLAY_MS] = "replay_ms",
	[FIGURE_HELD_MS] = "held_ms",
	[FIGURE_PREFETCHED_BYTES] = "prefetched_bytes",
	[FIGURE_MISSED_BYTES] = "missed_bytes",
	[FIGURE_BULK_BYTES] = "bulk_bytes",
	[FIGURE_USED_BYTES] = "used_bytes",
	[FIGURE_WASTED_BYTES] = "wasted_bytes",
	[FIGURE_EVICTED_BYTES] = "evicted_bytes",
	[FIGURE_EVICTED_UNUSED_BYTES] = "evicted_unused_bytes",
	[FIGURE_PAGES_ADDED] = "pages_added",
	[FIGURE_PAGES_EVICTED] = "pages_evicted",
	[FIGURE_PAGES_EVICTED_UNUSED] = "pages_evicted_unused",
	[FIGURE_RECLAIMS] = "direct_reclaims",
	[FIGURE_RECLAIM_US] = "direct_reclaim_us",
	[FIGURE_RECLAIM_MAX_US] = "direct_reclaim_max_us",
	[FIGURE_LOST_EVENTS] = "lost_events",
};

struct figures figures_unknown(void)
{
	struct figures figures;

	for (size_t i = 0; i < N_FIGURES; i++)
		figures.of[i] = FIGURE_UNKNOWN;
	return figures;
}

void numbers_print(FILE *stream, const char *const *names, const uint64_t *values, size_t n)
{
	const char *separator = "";

	for (size_t i = 0; i < n; i++)
		if (values[i] != FIGURE_UNKNOWN)
			fprintf(stream, "%s%s=%" PRIu64, TAKE(separator, " "), names[i], values[i]);
	fputc('\n', stream);
}

void numbers_parse(const char *line, const char *const *names, uint64_t *values, size_t n)
{
	struct text rest = { line, line + strcspn(line, "\n") };

	for (; rest.at < rest.end; text_skip(&rest, " ")) {
		struct key_value pair = key_value_split(text_take_until(&rest, " "));

		/* The bound keeps sums and percentages from overflowing. */
		for (size_t i = 0; i < n; i++)
			if (text_is(pair.key, names[i]))
				text_take_number(&pair.value, UINT64_C(1) << 48, &values[i]);
	}
}
