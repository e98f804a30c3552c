/* Detects stale files during a replay, and queues guesses in place of their listed extents. */
#pragma once

#include <sys/stat.h>

#include "blocklist/list.h"

/* Set the list and zero the rest. The arrays by file are made when the first stale one is found. */
struct stale_files {
	const struct list *list;
	struct stale_file *files;
	uint64_t *listed_bytes;
	struct list_extent *reads; /* the queue; physical_bytes holds the file's new inode number */
	size_t n_reads, n_taken, capacity;
};

void stale_files_done(struct stale_files *stale);

/* True if the opened file is stale. Only then may its extents be put off. */
bool stale_files_check(struct stale_files *stale, uint32_t file, const struct stat *status);
int stale_files_put_off(struct stale_files *stale, const struct list_extent *read);

/* False if the queue is empty. A guess that is longer than its extent uses up spare bytes. */
bool stale_files_take(struct stale_files *stale, uint64_t *spare_bytes, struct list_extent *ret);
