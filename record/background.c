/* Logs the reads of background tasks, and decides at the end whether they were bulk. */
#include "record/background.h"

/* Background reading of this much is bulk. The usual timers and bootwarm's units read less. */
#define BULK_BYTES (8 * MIB)
/* Limits the background's log to 3 MiB of memory, which describes up to 512 MiB of data. */
#define MAX_BACKGROUND_CHUNKS 8192
#define MAX_BACKGROUND_INODES 65536

void background_done(struct background *background)
{
	task_priorities_done(&background->priorities);
	page_log_done(&background->log);
	table_done(&background->inodes);
}

static bool is_in_background(struct background *background, const struct page_log *boot,
			     uint32_t pid, struct page_event event)
{
	if (event.mark == PAGE_PREFETCHED)
		return false;
	/* Any task may evict any page, so an eviction goes to the log that has the page. */
	if (event.mark == PAGE_REMOVED)
		return !page_log_find_chunk(boot, event.inode, event.first_page) &&
		       table_find(&background->inodes, &event.inode, sizeof(event.inode));
	return pid != boot->recorder_pid &&
	       task_is_background(&background->priorities, pid, event.time_ms);
}

int background_mark(struct background *background, struct page_log *boot, uint32_t pid,
		    struct page_event event)
{
	if (!is_in_background(background, boot, pid, event))
		return page_log_mark(boot, event);
	background->log.page_bytes = boot->page_bytes;
	if (event.mark == PAGE_ADDED && background->inodes.n_rows < MAX_BACKGROUND_INODES)
		table_add_key(&background->inodes, &event.inode, sizeof(event.inode));
	if (background->log.n_chunks < MAX_BACKGROUND_CHUNKS)
		return page_log_mark(&background->log, event);
	if (event.mark == PAGE_ADDED)
		background->n_unlogged_pages += event.n_pages;
	if (event.mark == PAGE_WRITTEN)
		background->n_unlogged_pages -= MIN(background->n_unlogged_pages, event.n_pages);
	return 0;
}

/* Counts the pages that the background tasks would add to a list. */
static uint64_t count_read_pages(const struct page_log *log)
{
	uint64_t n_pages = 0;

	for (const struct traced_inode *at = log->inodes; at < log->inodes + log->n_inodes; at++)
		for (size_t i = 0; i < at->n_chunks; i++)
			for (size_t slot = 0; slot < CHUNK_PAGES; slot++)
				n_pages +=
					chunk_read_time(at->chunks[i], slot) != TIME_UNKNOWN &&
					(!at->use_seen || chunk_page_was_used(at->chunks[i], slot));
	return n_pages;
}

/* Counts the prefetched pages that only background tasks used. */
static uint64_t count_prefetched_pages(const struct page_log *log, const struct page_log *boot)
{
	uint64_t n_pages = 0;

	for (struct page_chunk *chunk = NULL; (chunk = table_next(&boot->table, chunk));) {
		const struct traced_inode *inode = page_log_find(log, chunk->key.inode);
		const struct page_chunk *same_pages =
			page_log_find_chunk(log, chunk->key.inode, chunk->key.first_page);

		for (size_t slot = 0; inode && slot < CHUNK_PAGES; slot++)
			n_pages += (chunk->prefetched >> slot & 1) &&
				   !chunk_page_was_used(chunk, slot) &&
				   (inode->streamed_ms != TIME_UNKNOWN ||
				    chunk_page_was_used(same_pages, slot));
	}
	return n_pages;
}

static void copy_page(const struct page_chunk *from, size_t slot, bool with_use,
		      struct page_log *boot)
{
	struct page_event event = { .inode = from->key.inode,
				    .first_page = from->key.first_page + slot,
				    .n_pages = 1 };
	struct page_chunk *to;

	for (enum page_mark kind = 0; kind < N_TIMED_MARKS; kind++) {
		event.time_ms = from->time_ms[kind][slot];
		event.mark = kind == PAGE_USED && (from->mapped >> slot & 1) ? PAGE_MAPPED : kind;
		if (event.time_ms != TIME_UNKNOWN && (kind != PAGE_USED || with_use))
			page_log_mark(boot, event);
	}
	to = page_log_find_chunk(boot, event.inode, event.first_page);
	if (to)
		to->order[slot] = MAX(to->order[slot], from->order[slot]);
	if (to && with_use && (from->streamed >> slot & 1)) {
		to->streamed |= 1u << slot;
		to->streamed_pages = MAX(to->streamed_pages, from->streamed_pages);
	}
}

/* A page that the boot used is needed, even if a backup happened to read it first. */
static int copy_reads_for_boot(const struct page_log *log, struct page_log *boot)
{
	AUTO(table_done) struct table used_whole = { 0 };
	int r = 0;

	/* A long read, or a fault in a large folio, uses more pages than its event shows. */
	for (struct page_chunk *at = NULL; r >= 0 && (at = table_next(&boot->table, at));)
		if (at->streamed || at->mapped)
			r = table_add_key(&used_whole, &at->key.inode, sizeof(at->key.inode));
	for (size_t i = 0; r >= 0 && i < log->n_chunks; i++) {
		const struct page_chunk *chunk = log->chunks[i];
		const struct page_chunk *same_pages =
			page_log_find_chunk(boot, chunk->key.inode, chunk->key.first_page);
		bool whole = table_find(&used_whole, &chunk->key.inode, sizeof(chunk->key.inode));

		for (size_t slot = 0; slot < CHUNK_PAGES; slot++)
			if (whole || chunk_page_was_used(same_pages, slot))
				copy_page(chunk, slot, false, boot);
	}
	return r;
}

/* If the background's log overflowed, count every used page of its files as read from the disk. */
static void assume_reads_for_boot(struct page_log *boot)
{
	for (struct page_chunk *at = NULL; (at = table_next(&boot->table, at));) {
		if (!table_find(&boot->bulk_inodes, &at->key.inode, sizeof(at->key.inode)))
			continue;
		for (size_t slot = 0; slot < CHUNK_PAGES; slot++)
			if (!chunk_page_was_added(at, slot))
				at->time_ms[PAGE_ADDED][slot] = at->time_ms[PAGE_USED][slot];
	}
}

int background_settle(struct background *background, struct page_log *boot)
{
	struct page_log *log = &background->log;
	uint64_t n_read;
	int r = page_log_seal(log);

	if (r < 0)
		return r;
	n_read = count_read_pages(log) + background->n_unlogged_pages;
	if ((n_read + count_prefetched_pages(log, boot)) * boot->page_bytes < BULK_BYTES) {
		for (size_t i = 0; i < log->n_chunks; i++)
			for (size_t slot = 0; slot < CHUNK_PAGES; slot++)
				copy_page(log->chunks[i], slot, true, boot);
		return 0;
	}
	boot->bulk_bytes = n_read * boot->page_bytes;
	boot->bulk_inodes = TAKE_STRUCT(background->inodes);
	r = copy_reads_for_boot(log, boot);
	if (background->n_unlogged_pages > 0)
		assume_reads_for_boot(boot);
	return r;
}
