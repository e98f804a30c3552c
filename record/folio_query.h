/* Asks the kernel how large the folios are in which a file is cached. Needs root. Reads no data. */
#pragma once

#include "base/util.h"

struct folio_query {
	const char *path; /* NULL once it has been opened, which the first question does */
	uint32_t page_bytes;
	int file_fd, pagemap_fd, flags_fd;
};

/* A huge page takes the place of a whole page table, whose entries have 8 bytes. */
static inline unsigned folio_huge_order(uint32_t page_bytes)
{
	return __builtin_ctz(page_bytes / sizeof(uint64_t));
}

static inline struct folio_query folio_query_of(const char *path, uint32_t page_bytes)
{
	return (struct folio_query){ path, page_bytes, -1, -1, -1 };
}

void folio_query_done(struct folio_query *probe);

/* 0 for a page that is not cached, and a negative errno if the kernel does not say. */
int folio_query_order(struct folio_query *probe, uint64_t page);
