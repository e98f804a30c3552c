/* The marks that events put on pages, and the chunks of 16 pages that hold them. */
#pragma once

#include <sys/sysmacros.h>
#include <sys/types.h>

#include "base/limits.h"

#define CHUNK_PAGES 16
#define KERNEL_MINOR_BITS 20

enum page_mark {
	PAGE_ADDED,
	PAGE_WRITTEN,
	PAGE_USED,
	PAGE_REMOVED,
	N_TIMED_MARKS,
	PAGE_PREFETCHED = N_TIMED_MARKS, /* added by the replayer, which is no sign of use */
	PAGE_MAPPED,			 /* used through a mapping */
};

static inline uint64_t kernel_device(dev_t device)
{
	return (uint64_t)major(device) << KERNEL_MINOR_BITS | minor(device);
}

static inline dev_t user_device(uint64_t device)
{
	return makedev(device >> KERNEL_MINOR_BITS, device & ((1u << KERNEL_MINOR_BITS) - 1));
}

struct inode_key {
	uint64_t device; /* in the kernel's own encoding, as trace events give it */
	uint64_t inode;
};

struct page_event {
	struct inode_key inode;
	enum page_mark mark;
	uint64_t first_page, n_pages;
	uint32_t time_ms;
};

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
	uint16_t streamed;	    /* a bit for each page at which a long read began */
	uint16_t prefetched;	    /* a bit for each page */
	uint16_t mapped;	    /* a bit for each page that was faulted in */
	uint16_t in_mapped_folio;   /* a bit for each page whose whole folio counts as used */
	uint8_t order[CHUNK_PAGES]; /* of the folio that holds each page */
	bool opened;
};

/* Whether a chunk, which may be NULL, has a use of the page. */
static inline bool chunk_page_was_used(const struct page_chunk *chunk, size_t slot)
{
	return chunk && chunk->time_ms[PAGE_USED][slot] != TIME_UNKNOWN;
}

/* Whether the trace saw the page enter the cache. */
static inline bool chunk_page_was_added(const struct page_chunk *chunk, size_t slot)
{
	return chunk->time_ms[PAGE_ADDED][slot] != TIME_UNKNOWN || (chunk->prefetched >> slot & 1);
}

/* TIME_UNKNOWN if the page was never read, or if a write brought it in. */
static inline uint32_t chunk_read_time(const struct page_chunk *chunk, size_t slot)
{
	uint32_t added_ms = chunk->time_ms[PAGE_ADDED][slot];

	return added_ms < chunk->time_ms[PAGE_WRITTEN][slot] ? added_ms : TIME_UNKNOWN;
}
