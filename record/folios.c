/* Finds the size of the folios that faults mapped, from the trace or from /proc/kpageflags. */
#include "record/folios.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_RELEASE_TO_MAP_WHOLE "6.18"
#define PAGEMAP_FRAME_MASK ((UINT64_C(1) << 55) - 1)

/* A scan of one file's pages, in ascending order. */
struct scan {
	struct page_log *log;
	const struct traced_inode *inode;
	uint64_t n_file_pages; /* 0 to go by the trace alone */
	const char *path;      /* NULL once the first query has opened it */
	int file_fd, pagemap_fd, flags_fd;
	uint64_t queried_end; /* pages before this have been checked for a huge page */
};

bool folios_are_mapped_whole(const char *kernel_release)
{
	return strverscmp(kernel_release, FIRST_RELEASE_TO_MAP_WHOLE) >= 0;
}

/* A huge page takes the place of a whole page table, whose entries have 8 bytes. */
static unsigned folio_huge_order(uint32_t page_bytes)
{
	return __builtin_ctz(page_bytes / sizeof(uint64_t));
}

/* pagemap and kpageflags are arrays of 64-bit words. 0 if the word cannot be read. */
static uint64_t word_at(int fd, uint64_t index)
{
	uint64_t word = 0;

	(void)!pread(fd, &word, sizeof(word), index * sizeof(word));
	return word;
}

static int order_of_mapping(const struct scan *scan, void *address)
{
	uint32_t page_bytes = scan->log->page_bytes;
	unsigned order = 0;
	unsigned char cached;
	uint64_t frame;

	if (mincore(address, page_bytes, &cached) < 0)
		return -errno;
	if (!(cached & 1))
		return 0;
	/* MADV_RANDOM prevents read-ahead, and MADV_POPULATE_READ cannot raise SIGBUS. */
	if (madvise(address, page_bytes, MADV_RANDOM) < 0 ||
	    madvise(address, page_bytes, MADV_POPULATE_READ) < 0)
		return -errno;
	frame = word_at(scan->pagemap_fd, (uintptr_t)address / page_bytes) & PAGEMAP_FRAME_MASK;
	if (!frame || scan->flags_fd < 0)
		return -EPERM;
	/* A folio is aligned to its size, and all its pages but the first are tails. */
	while (order < folio_huge_order(page_bytes) &&
	       (word_at(scan->flags_fd, (frame >> order | 1) << order) >> KPF_COMPOUND_TAIL & 1))
		order++;
	return (int)order;
}

/* The order of a page's folio, or 0 if it is not cached. Needs root, and reads no data. */
static int query_order(struct scan *scan, uint64_t page)
{
	uint32_t page_bytes = scan->log->page_bytes;
	void *address;
	int order;

	if (scan->path) {
		scan->file_fd = open(TAKE_PTR(scan->path),
				     O_RDONLY | O_NOATIME | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		scan->pagemap_fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
		scan->flags_fd = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	}
	address = mmap(NULL, page_bytes, PROT_READ, MAP_SHARED, scan->file_fd, page * page_bytes);
	if (address == MAP_FAILED)
		return -errno;
	order = order_of_mapping(scan, address);
	munmap(address, page_bytes);
	return order;
}

static unsigned find_order(struct scan *scan, const struct page_chunk *chunk, size_t slot)
{
	const struct page_log *log = scan->log;
	unsigned huge_order = folio_huge_order(log->page_bytes);
	uint64_t page = chunk->key.first_page + slot;
	uint64_t huge_end = ((page >> huge_order) + 1) << huge_order;
	bool size_unseen =
		log->of_command && log->maps_whole_folios && !chunk_page_was_added(chunk, slot);
	bool may_be_huge = huge_end > scan->queried_end && huge_end <= scan->n_file_pages;
	int order;

	if (page >= scan->n_file_pages || (!size_unseen && !may_be_huge))
		return chunk->order[slot];
	scan->queried_end = huge_end;
	order = query_order(scan, page);
	/* Listing too much costs less than leaving a used page out. */
	if (order < 0 && size_unseen)
		return huge_order;
	return MAX(order, (int)chunk->order[slot]);
}

/* TIME_UNKNOWN if none of these pages was faulted in. */
static uint32_t first_fault_ms(const struct scan *scan, uint64_t first, uint64_t end)
{
	uint32_t earliest_ms = TIME_UNKNOWN;

	for (uint64_t page = first; page < end; page++) {
		const struct page_chunk *chunk =
			page_log_find_chunk(scan->log, scan->inode->key, page);
		size_t slot = page % CHUNK_PAGES;

		if (chunk && (chunk->mapped >> slot & 1))
			earliest_ms = MIN(earliest_ms, chunk->time_ms[PAGE_USED][slot]);
	}
	return earliest_ms;
}

static void use_folio(struct scan *scan, uint64_t first, unsigned order)
{
	struct page_log *log = scan->log;
	uint64_t end = first + (UINT64_C(1) << order);
	uint32_t used_ms = first_fault_ms(scan, first, end);

	if (used_ms == TIME_UNKNOWN)
		used_ms = scan->inode->mapped_ms;
	for (uint64_t page = first; page < end; page++) {
		struct page_chunk *chunk = page_log_find_chunk(log, scan->inode->key, page);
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

static void spread(struct scan *scan)
{
	const struct page_log *log = scan->log;
	unsigned huge_order = folio_huge_order(log->page_bytes);
	/* Fault-around maps a huge page with no event at all. */
	bool faults_go_unseen = log->fault_around_bytes > log->page_bytes;
	uint64_t done_end = 0;

	if (!log->use_known || scan->inode->mapped_ms == TIME_UNKNOWN)
		return;
	for (size_t i = 0; i < scan->inode->n_chunks; i++)
		for (size_t slot = 0; slot < CHUNK_PAGES; slot++) {
			const struct page_chunk *chunk = scan->inode->chunks[i];
			uint64_t page = chunk->key.first_page + slot;
			bool faulted = chunk->mapped >> slot & 1;
			unsigned order;

			if (page < done_end ||
			    !(faulted || (faults_go_unseen && chunk_page_was_added(chunk, slot))))
				continue;
			order = find_order(scan, chunk, slot);
			if (order < huge_order && !(order > 0 && faulted && log->maps_whole_folios))
				continue;
			use_folio(scan, page >> order << order, order);
			done_end = ((page >> order) + 1) << order;
		}
}

void folios_spread_use(struct page_log *log)
{
	for (size_t i = 0; i < log->n_inodes; i++)
		spread(&(struct scan){ .log = log, .inode = &log->inodes[i] });
}

void folios_spread_cached_use(struct page_log *log, const struct traced_inode *inode,
			      const char *path, uint64_t size_bytes)
{
	uint64_t n_pages = (size_bytes + log->page_bytes - 1) / log->page_bytes;
	struct scan scan = { log, inode, n_pages, path, -1, -1, -1, 0 };

	spread(&scan);
	closep(&scan.file_fd);
	closep(&scan.pagemap_fd);
	closep(&scan.flags_fd);
}

bool folios_hide_use(const struct traced_inode *inode)
{
	for (size_t i = 0; i < inode->n_chunks; i++)
		if (inode->chunks[i]->in_mapped_folio)
			return true;
	return false;
}
