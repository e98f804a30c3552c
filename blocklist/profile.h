/* A profile: what was read, and when, by path. bootwarm-profile(5) has the text form. */
#pragma once

#include "blocklist/limits.h"

struct use_range {
	uint64_t offset_bytes;
	uint64_t length_bytes;
	uint32_t first_use_ms;
};

/* Every entry means that its path is looked up. With no flag and no range, that is all. */
enum use_flag {
	USE_WHOLE = 1 << 0,   /* all of a file's data, or all of a directory's blocks */
	USE_WRITTEN = 1 << 1, /* the boot changes it, so a new time stamp does not mean an update */
};

struct profile_entry {
	char *path; /* absolute; no empty or "." component, no trailing slash */
	unsigned flags;
	uint32_t first_use_ms;	  /* of the lookup, and of USE_WHOLE */
	struct use_range *ranges; /* of a file's data, or of a directory's blocks */
	size_t n_ranges, ranges_capacity;
};

/* All zeroes is an empty profile. */
struct profile {
	struct profile_entry *entries;
	size_t n_entries, entries_capacity;
	size_t n_ranges; /* over all entries, for the limit */
};

void profile_done(struct profile *profile);

/* Appends an entry with a copy of path. *ret is valid until the next append. -E2BIG at a limit. */
int profile_add(struct profile *profile, const char *path, unsigned flags, uint32_t first_use_ms,
		struct profile_entry **ret);
int profile_add_range(struct profile *profile, struct profile_entry *entry, struct use_range range);

/*
 * Merges: afterwards entries are in strcmp() order, each path stands once, and its ranges ascend
 * and do not overlap. Every byte keeps its earliest use, and no entry's time is later than that of
 * its ranges. The result does not depend on the order in which things were added.
 */
int profile_normalize(struct profile *profile);

/* For a normalized profile. NULL if the path is not in it. */
struct profile_entry *profile_find(const struct profile *profile, const char *path);

/* Appends the text's entries. On -EBADMSG or -E2BIG the fault begins with "line N: ". */
int profile_parse(struct profile *profile, const char *text, size_t n_bytes, struct fault *fault);

/* Parsing the result gives the same profile again. */
int profile_format(const struct profile *profile, char **ret, size_t *ret_bytes);

/*
 * A path as a profile spells it: valid UTF-8 with no control character, and so also safe for a
 * terminal and for JSON. NULL when out of memory.
 */
char *path_escape(const char *path);
