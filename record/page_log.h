/* When each page of each inode was first seen in the trace. */
#pragma once

#include <sys/sysmacros.h>
#include <sys/types.h>
#include <time.h>

#include "blocklist/profile.h"
#include "base/table.h"
#include "record/demand.h"
#include "record/reclaim_log.h"

enum page_mark {
	PAGE_ADDED,
	PAGE_WRITTEN,
	PAGE_USED,
	PAGE_REMOVED,
	N_TIMED_MARKS,
	PAGE_PREFETCHED = N_TIMED_MARKS, /* added by the replayer, which is no sign of use */
	PAGE_MAPPED,			 /* used through a mapping */
};

#define KERNEL_MINOR_BITS 20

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

/* The arguments of page_log_mark(), as one trace event gives them. */
struct page_event {
	struct inode_key inode;
	enum page_mark mark;
	uint64_t first_page, n_pages;
	uint32_t time_ms;
};

struct page_chunk;

struct traced_inode {
	struct inode_key key;
	struct page_chunk **chunks; /* ascending */
	size_t n_chunks;
	uint32_t streamed_ms; /* when one long read asked for all of it */
	uint32_t mapped_ms;   /* of its first page fault */
	uint32_t lookup_ms;   /* known only of a command */
	bool opened;	      /* likewise; for reading, so that a folder was listed */
	bool read, written;   /* for a command, the use of a cached page is a read too */
	bool cached;	      /* a page that was read is still there */
	bool use_seen;	      /* so its pages that were only read ahead can be told apart */
	bool named;	      /* for the walk: its path has been met */
};

struct page_log {
	uint32_t page_bytes;
	uint32_t prefetcher_pid; /* 0 in a boot with no replay */
	uint32_t recorder_pid;
	bool of_command;	     /* and not of a boot, so that the cache may have been warm */
	uint64_t start_ns;	     /* a command's, on the trace's clock */
	struct timespec start_time;  /* and on that of files */
	bool use_known;		     /* so a page with no mark of use was not used */
	uint32_t fault_around_bytes; /* while the trace ran */
	bool maps_whole_folios;	     /* see folios.h */
	uint64_t largest_mapped_folio_bytes;
	uint32_t target_ms;	  /* from when the boot waits for no more reading; 0 if unknown */
	uint64_t bulk_bytes;	  /* read, and left out; see background.h */
	struct table bulk_inodes; /* the files of that, as a set of struct inode_key */
	struct demand demand;
	struct reclaim_log reclaims;
	struct table table;
	size_t n_chunks;
	/* These are filled by page_log_seal(), in the order of their keys. */
	struct page_chunk **chunks;
	struct traced_inode *inodes;
	size_t n_inodes, inodes_capacity;
};

static inline bool traced_use_is_known(const struct page_log *log, const struct traced_inode *inode)
{
	return log->use_known && (inode->use_seen || inode->streamed_ms != TIME_UNKNOWN);
}

/* The most that one seen use may stand for. */
static inline uint64_t page_log_grain_bytes(const struct page_log *log)
{
	return MAX(log->fault_around_bytes, log->largest_mapped_folio_bytes);
}

void page_log_done(struct page_log *log);

/*
 * The earliest time stands, so events may come in any order. Pages that are added in one call are
 * one folio. -E2BIG when the log is full.
 */
int page_log_mark(struct page_log *log, struct inode_key key, enum page_mark mark,
		  uint64_t first_page, uint64_t n_pages, uint32_t time_ms);

/* It is half full, and from now on takes in only what is read. */
bool page_log_is_crowded(const struct page_log *log);

/* When the log is filling up, lookups are dropped in silence: they say nothing of pages. */
void page_log_note_lookup(struct page_log *log, struct inode_key key, bool opened,
			  uint32_t time_ms);

/* Ends the marking, and makes the rest usable. */
int page_log_seal(struct page_log *log);

/* After events were lost: a page whose use was among them must not be taken for unused. */
void page_log_doubt_use(struct page_log *log);

struct traced_inode *page_log_find(const struct page_log *log, struct inode_key key);

/* When the page that holds a byte was read. TIME_UNKNOWN if never, or if a write brought it in. */
uint32_t page_log_read_time(const struct page_log *log, struct inode_key key,
			    uint64_t offset_bytes);

bool page_log_was_removed(const struct page_log *log, struct inode_key key, uint64_t offset_bytes);

/*
 * Gives the entry a range for each run of read pages in [from_bytes, from_bytes + length_bytes),
 * moved so that from_bytes becomes to_bytes. That turns a device's pages into a directory's.
 */
int page_log_add_ranges(const struct page_log *log, const struct traced_inode *inode,
			uint64_t from_bytes, uint64_t length_bytes, uint64_t to_bytes,
			struct profile *profile, struct profile_entry *entry);

/* Gives the entry a read for each run of a file's pages that entered the cache together. */
int page_log_add_reads(const struct page_log *log, const struct traced_inode *inode,
		       struct profile *profile, struct profile_entry *entry);

/* Gives it ranges for the pages that were in the cache and used, whoever read them. */
int page_log_add_used(const struct page_log *log, const struct traced_inode *inode,
		      uint64_t size_bytes, struct profile *profile, struct profile_entry *entry);

/* The same for a command, whose pages may have been cached before it. The ranges may overlap. */
int page_log_add_touched(const struct page_log *log, const struct traced_inode *inode,
			 uint64_t size_bytes, struct profile *profile, struct profile_entry *entry);

struct page_counts {
	uint64_t n_added, n_removed; /* each time that it happened */
	uint64_t n_read;	     /* by the boot itself */
	uint64_t n_prefetched;
	uint64_t n_used, n_evicted, n_evicted_unused; /* of the prefetched */
};

/* Adds an inode's pages to the counts. */
void page_log_count(const struct traced_inode *inode, struct page_counts *counts);
