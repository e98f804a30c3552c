/*
 * What to read of a file that has changed, until a boot has shown which of its pages are used now.
 * A new build moves its hot pages, mostly by no more than it has grown. Builds with klibc.
 */
#pragma once

#include "base/limits.h"

/* A file this small costs a disk about one seek, whatever part of it is read. */
#define GUESS_SMALL_BYTES (256 * KIB)
/* The kernel's read-ahead would double or treble the used pages anyway. */
#define GUESS_WHOLE_FACTOR 3
#define GUESS_MARGIN_BYTES (32 * KIB)
#define GUESS_MAX_SHIFT_BYTES (256 * KIB)

struct guess {
	uint64_t start, end; /* empty if the old range lies past the new end */
};

struct file_change {
	uint64_t listed_bytes;
	uint64_t old_size_bytes, new_size_bytes;
};

/* The range to read in the place of one that was listed. */
static inline struct guess guess_range(const struct file_change *change, uint64_t offset_bytes,
				       uint64_t length_bytes)
{
	uint64_t old = change->old_size_bytes, new = change->new_size_bytes;
	uint64_t before = GUESS_MARGIN_BYTES + MIN(old - MIN(old, new), GUESS_MAX_SHIFT_BYTES);
	uint64_t after = GUESS_MARGIN_BYTES + MIN(new - MIN(old, new), GUESS_MAX_SHIFT_BYTES);
	struct guess guess = { 0, new };

	if (new > GUESS_SMALL_BYTES &&new / GUESS_WHOLE_FACTOR > change->listed_bytes) {
		guess.start = offset_bytes - MIN(offset_bytes, before);
		guess.end = MIN(offset_bytes + length_bytes + after, new);
	}
	guess.start -= guess.start % PAGE_BYTES;
	guess.end += -guess.end % PAGE_BYTES;
	guess.start = MIN(guess.start, guess.end);
	return guess;
}
