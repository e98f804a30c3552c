/* The text in which a gathering's result is kept: lines of KEY=VALUE. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#define GATHERING_KEY "gathering"
#define GATHERING_REASON_KEY "gathering_reason"
#define GATHERED_BYTES_KEY "gathered_bytes"

struct record_text {
	char text[600];
};

/* reason may be NULL. */
static inline struct record_text gathering_record_text(const char *state, uint64_t moved_bytes,
						       const char *reason)
{
	struct record_text record;

	snprintf(record.text, sizeof(record.text),
		 GATHERING_KEY "=%.20s\n" GATHERED_BYTES_KEY "=%" PRIu64 "%s%.400s\n", state,
		 moved_bytes, reason ? "\n" GATHERING_REASON_KEY "=" : "", reason ?: "");
	return record;
}
