/*
 * Matches traced inodes to paths where their numbers differ. Events name the real file beneath an
 * overlay. On btrfs they omit the subvolume, and all subvolumes use the same inode numbers.
 */
#pragma once

#include "fsmap/mounts.h"
#include "record/page_log.h"

#define MAX_LAYERS 16

/* The devices beneath an overlay root, as trace events give them. */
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

/* Drops pages that this file never had cached: they belong to a file with the same inode. */
int keep_own_pages(const struct page_log *log, const struct traced_inode *traced,
		   const char *real_path, struct profile *profile, struct profile_entry *entry);
