/*
 * Where a traced inode and a path's are not simply the same. Events name the real file beneath an
 * overlay, and on btrfs they leave out the subvolume, each of which has the same inode numbers.
 */
#pragma once

#include <sys/stat.h>

#include "fsmap/mounts.h"
#include "record/page_log.h"

#define MAX_LAYERS 16

/* Of an overlay root, as trace events give them. */
struct layers {
	uint64_t devices[MAX_LAYERS];
	size_t n_devices;
	bool encrypted;
};

/* A lower layer's mount is often hidden, so every traced disk that is mounted nowhere counts. */
struct layers layers_find(const struct mounts *mounts, const struct page_log *log);

bool layers_hold_device(const struct layers *layers, uint64_t device);

/* Whether a path leads into a layer, and so to files that the overlay shows too. */
bool layers_hold_path(const struct mounts *mounts, const char *path);

/* The traced inode behind a file or link of the overlay, or NULL. The path may be NULL. */
struct traced_inode *layers_find_inode(const struct layers *layers, const struct mounts *mounts,
				       const struct page_log *log, const char *path,
				       uint64_t inode);

/* Drops the entry's pages that are not in that file's cache and never left it: they are a twin's.
 */
int keep_own_pages(const struct page_log *log, const struct traced_inode *traced,
		   struct profile *profile, struct profile_entry *entry);
