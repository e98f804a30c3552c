/* How the page log keeps a run of pages. Only the log's own files look inside. */
#pragma once

#include "record/page_log.h"

#define CHUNK_PAGES 16

struct chunk_key {
	struct inode_key inode;
	uint64_t first_page;
};

struct page_chunk {
	struct chunk_key key;
	uint32_t time_ms[N_TIMED_MARKS][CHUNK_PAGES];
	uint32_t n_added, n_removed;
	uint32_t lookup_ms;	    /* in an inode's first chunk */
	uint32_t streamed_pages;    /* how far from the chunk's start the long reads in it reach */
	uint16_t streamed;	    /* a bit for each page at which one began */
	uint16_t prefetched;	    /* a bit for each page */
	uint16_t mapped;	    /* a bit for each page that a fault has named */
	uint16_t in_mapped_folio;   /* a bit for each page whose whole folio counts as used */
	uint8_t order[CHUNK_PAGES]; /* of the folio that holds each page */
	bool opened;
};

/* Whether the trace saw the page enter the cache. */
static inline bool chunk_page_was_added(const struct page_chunk *chunk, size_t slot)
{
	return chunk->time_ms[PAGE_ADDED][slot] != TIME_UNKNOWN || (chunk->prefetched >> slot & 1);
}

/* TIME_UNKNOWN if it was never read, or if a write brought it in. */
static inline uint32_t chunk_read_time(const struct page_chunk *chunk, size_t slot)
{
	uint32_t added_ms = chunk->time_ms[PAGE_ADDED][slot];

	return added_ms < chunk->time_ms[PAGE_WRITTEN][slot] ? added_ms : TIME_UNKNOWN;
}

struct page_chunk *page_log_find_chunk(const struct page_log *log, struct inode_key inode,
				       uint64_t page);
