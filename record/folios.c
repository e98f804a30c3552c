#include "record/folios.h"

#include <string.h>

#include "record/folio_query.h"
#include "record/page_chunk.h"

#define FIRST_RELEASE_TO_MAP_WHOLE "6.18"

/* One file's pages, which are gone through in ascending order. */
struct spreading {
	struct page_log *log;
	const struct traced_inode *inode;
	struct folio_query *probe; /* NULL to go by the trace alone */
	uint64_t n_file_pages;
	uint64_t probed_end; /* pages before this have been checked for a huge page */
};

bool folios_are_mapped_whole(const char *kernel_release)
{
	return strverscmp(kernel_release, FIRST_RELEASE_TO_MAP_WHOLE) >= 0;
}

static unsigned find_order(struct spreading *spreading, const struct page_chunk *chunk, size_t slot)
{
	const struct page_log *log = spreading->log;
	unsigned huge_order = folio_huge_order(log->page_bytes);
	uint64_t page = chunk->key.first_page + slot;
	uint64_t huge_end = ((page >> huge_order) + 1) << huge_order;
	bool size_unseen =
		log->of_command && log->maps_whole_folios && !chunk_page_was_added(chunk, slot);
	bool may_be_huge = huge_end > spreading->probed_end && huge_end <= spreading->n_file_pages;
	int order;

	if (!spreading->probe || page >= spreading->n_file_pages || (!size_unseen && !may_be_huge))
		return chunk->order[slot];
	spreading->probed_end = huge_end;
	order = folio_query_order(spreading->probe, page);
	/* Listing too much costs less than leaving a used page out. */
	if (order < 0 && size_unseen)
		return huge_order;
	return MAX(order, (int)chunk->order[slot]);
}

/* TIME_UNKNOWN if no fault named any of these pages. */
static uint32_t first_fault_ms(const struct spreading *spreading, uint64_t first, uint64_t end)
{
	uint32_t earliest_ms = TIME_UNKNOWN;

	for (uint64_t page = first; page < end; page++) {
		const struct page_chunk *chunk =
			page_log_find_chunk(spreading->log, spreading->inode->key, page);
		size_t slot = page % CHUNK_PAGES;

		if (chunk && (chunk->mapped >> slot & 1))
			earliest_ms = MIN(earliest_ms, chunk->time_ms[PAGE_USED][slot]);
	}
	return earliest_ms;
}

static void use_folio(struct spreading *spreading, uint64_t first, unsigned order)
{
	struct page_log *log = spreading->log;
	uint64_t end = first + (UINT64_C(1) << order);
	uint32_t used_ms = first_fault_ms(spreading, first, end);

	if (used_ms == TIME_UNKNOWN)
		used_ms = spreading->inode->mapped_ms;
	for (uint64_t page = first; page < end; page++) {
		struct page_chunk *chunk = page_log_find_chunk(log, spreading->inode->key, page);
		size_t slot = page % CHUNK_PAGES;

		if (!chunk)
			continue;
		chunk->time_ms[PAGE_USED][slot] = MIN(chunk->time_ms[PAGE_USED][slot], used_ms);
		chunk->in_mapped_folio |= 1u << slot;
		chunk->order[slot] = order;
	}
	log->largest_mapped_folio_bytes =
		MAX(log->largest_mapped_folio_bytes, (end - first) * log->page_bytes);
}

static void spread(struct spreading *spreading)
{
	const struct page_log *log = spreading->log;
	unsigned huge_order = folio_huge_order(log->page_bytes);
	/* Fault-around maps a huge page with no event at all. */
	bool faults_go_unseen = log->fault_around_bytes > log->page_bytes;
	uint64_t done_end = 0;

	if (!log->use_known || spreading->inode->mapped_ms == TIME_UNKNOWN)
		return;
	for (size_t i = 0; i < spreading->inode->n_chunks; i++)
		for (size_t slot = 0; slot < CHUNK_PAGES; slot++) {
			const struct page_chunk *chunk = spreading->inode->chunks[i];
			uint64_t page = chunk->key.first_page + slot;
			bool faulted = chunk->mapped >> slot & 1;
			unsigned order;

			if (page < done_end ||
			    !(faulted || (faults_go_unseen && chunk_page_was_added(chunk, slot))))
				continue;
			order = find_order(spreading, chunk, slot);
			if (order < huge_order && !(order > 0 && faulted && log->maps_whole_folios))
				continue;
			use_folio(spreading, page >> order << order, order);
			done_end = ((page >> order) + 1) << order;
		}
}

void folios_spread_use(struct page_log *log)
{
	for (size_t i = 0; i < log->n_inodes; i++)
		spread(&(struct spreading){ .log = log, .inode = &log->inodes[i] });
}

void folios_spread_cached_use(struct page_log *log, const struct traced_inode *inode,
			      const char *path, uint64_t size_bytes)
{
	AUTO(folio_query_done) struct folio_query probe = folio_query_of(path, log->page_bytes);

	spread(&(struct spreading){
		.log = log,
		.inode = inode,
		.probe = &probe,
		.n_file_pages = (size_bytes + log->page_bytes - 1) / log->page_bytes,
	});
}
