/* Files that have changed since the list was made, and the reads that take their listed ones'
 * place. */
#pragma once

#include <sys/stat.h>

#include "blocklist/guess.h"
#include "blocklist/list.h"

struct outdated_file {
	uint64_t inode, listed_bytes, size_bytes;
	bool same_contents, is_read_whole;
};

/* All zeroes but for the list is an empty queue. */
struct outdated {
	const struct list *list;
	struct outdated_file *files; /* one for each of the list's, once any is outdated */
	struct list_extent *reads;   /* put off; each has its file's new inode for an address */
	size_t n_reads, n_taken, capacity;
};

void outdated_done(struct outdated *outdated);

/* Whether the file that was opened is not the listed one. Only such a file can be put off. */
bool outdated_check(struct outdated *outdated, uint32_t file, const struct stat *status);

int outdated_put_off(struct outdated *outdated, const struct list_extent *read);

/* False when there is none left. What a guess adds comes out of the spare bytes. */
bool outdated_take(struct outdated *outdated, uint64_t *spare_bytes, struct list_extent *ret);
