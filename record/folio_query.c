#include "record/folio_query.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGEMAP_FRAME_MASK ((UINT64_C(1) << 55) - 1)

void folio_query_done(struct folio_query *probe)
{
	closep(&probe->file_fd);
	closep(&probe->pagemap_fd);
	closep(&probe->flags_fd);
}

/* Both files of /proc are arrays of 64-bit words. 0 if this one cannot be read. */
static uint64_t word_at(int fd, uint64_t index)
{
	uint64_t word = 0;

	(void)!pread(fd, &word, sizeof(word), index * sizeof(word));
	return word;
}

/* A folio is aligned to its size, and all its pages but the first are tails. */
static unsigned order_of_frame(const struct folio_query *probe, uint64_t frame)
{
	unsigned order = 0;

	while (order < folio_huge_order(probe->page_bytes) &&
	       (word_at(probe->flags_fd, (frame >> order | 1) << order) >> KPF_COMPOUND_TAIL & 1))
		order++;
	return order;
}

static int order_of_mapping(const struct folio_query *probe, void *address)
{
	unsigned char cached;
	uint64_t frame;

	if (mincore(address, probe->page_bytes, &cached) < 0)
		return -errno;
	if (!(cached & 1))
		return 0;
	/* The first keeps the fault from reading ahead. The second cannot end in SIGBUS. */
	if (madvise(address, probe->page_bytes, MADV_RANDOM) < 0 ||
	    madvise(address, probe->page_bytes, MADV_POPULATE_READ) < 0)
		return -errno;
	frame = word_at(probe->pagemap_fd, (uintptr_t)address / probe->page_bytes) &
		PAGEMAP_FRAME_MASK;
	return frame && probe->flags_fd >= 0 ? (int)order_of_frame(probe, frame) : -EPERM;
}

int folio_query_order(struct folio_query *probe, uint64_t page)
{
	void *address;
	int order;

	if (probe->path) {
		probe->file_fd = open(TAKE_PTR(probe->path),
				      O_RDONLY | O_NOATIME | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		probe->pagemap_fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
		probe->flags_fd = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	}
	address = mmap(NULL, probe->page_bytes, PROT_READ, MAP_SHARED, probe->file_fd,
		       page * probe->page_bytes);
	if (address == MAP_FAILED)
		return -errno;
	order = order_of_mapping(probe, address);
	munmap(address, probe->page_bytes);
	return order;
}
