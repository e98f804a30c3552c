/*
 * Guesses what to read of a stale file, until a watched boot shows which pages are used now.
 * A new build moves its used pages, mostly by no more than its size changed. Builds with klibc.
 */
#pragma once

#include "base/limits.h"
#include "base/range.h"

/* A file this small is read whole: any part of it costs about one seek anyway. */
#define GUESS_SMALL_BYTES (256 * KIB)
/* A file at most this many times its listed bytes is read whole, as read-ahead would do. */
#define GUESS_WHOLE_FACTOR 3
#define GUESS_MARGIN_BYTES (32 * KIB)
#define GUESS_MAX_SHIFT_BYTES (256 * KIB)

struct file_change {
	uint64_t listed_bytes;
	uint64_t old_size_bytes, new_size_bytes;
};

/* The range to read in place of a listed one. Empty if that lies past the new end. */
static inline struct byte_range guess_new_range(const struct file_change *change,
						uint64_t offset_bytes, uint64_t length_bytes)
{
	uint64_t was = change->old_size_bytes, now = change->new_size_bytes;
	uint64_t before = GUESS_MARGIN_BYTES + MIN(was - MIN(was, now), GUESS_MAX_SHIFT_BYTES);
	uint64_t after = GUESS_MARGIN_BYTES + MIN(now - MIN(was, now), GUESS_MAX_SHIFT_BYTES);
	uint64_t start = round_down(offset_bytes - MIN(offset_bytes, before), PAGE_BYTES);
	uint64_t end = round_up(MIN(offset_bytes + length_bytes + after, now), PAGE_BYTES);

	if (now <= GUESS_SMALL_BYTES || now / GUESS_WHOLE_FACTOR <= change->listed_bytes)
		return (struct byte_range){ 0, round_up(now, PAGE_BYTES) };
	return (struct byte_range){ MIN(start, end), end };
}
