/* The ELF sections of a listed file, for the report. */
#pragma once

#include "base/range.h"
#include "fsmap/contents.h"

struct section {
	const char *name;
	struct byte_range bytes;
};

/* The sections that have bytes in the file, by offset. All zeroes is none. */
struct sections {
	struct section *items;
	size_t n_items;
	char *names;
};

/* The fault is set on every failure, to a clause that says why the file has none. */
int sections_load(struct fsmap_reader *reader, const struct list *list, uint32_t file,
		  struct sections *ret, struct fault *fault);
void sections_done(struct sections *sections);
