/* Reads ext2, ext3 and ext4 through libext2fs, from an image or a mounted device. */
#pragma once

#include <sys/types.h>

#include <ext2fs/ext2fs.h>

#include "fsmap/disk/image_change.h"
#include "fsmap/disk/probe.h"
#include "base/table.h"

struct ext {
	ext2_filsys fs;
	bool mounted;
	const char *cause; /* of the last -EUCLEAN, which means unreadable or damaged */
};

struct ext_inode {
	ext2_ino_t number;
	union {
		struct ext2_inode fields;
		struct ext2_inode_large large;
	};
};

/* volume.c */

enum ext_access {
	EXT_IMAGE,
	EXT_MOUNTED,
};

/* Works on a copy of the descriptor. The fault is a clause such as "it is cut short". */
int ext_open(struct region region, enum ext_access access, struct ext **ret, struct fault *fault);

/* Opens for writing. Reads and writes go to the change, which must outlive the result. */
int ext_open_staged(struct image_change *change, struct region region, struct ext **ret,
		    struct fault *fault);
void ext_freep(struct ext **ext);

int ext_damaged(struct ext *ext, const char *cause);
int ext_translate(struct ext *ext, errcode_t code);
int ext_check_blocks(struct ext *ext, uint64_t block, uint64_t n_blocks);

int ext_inode_address(struct ext *ext, uint64_t number, uint64_t *ret);
int ext_read_inode(struct ext *ext, uint64_t number, struct ext_inode *ret);
uint64_t ext_inode_size_bytes(const struct ext_inode *inode);
uint64_t ext_inode_n_blocks(const struct ext *ext, const struct ext_inode *inode);
struct timespec ext_inode_mtime(const struct ext *ext, const struct ext_inode *inode);

/* These return 0 for an uninitialized bitmap, which the kernel computes and does not read. */
uint64_t ext_block_bitmap(const struct ext *ext, dgrp_t group);
uint64_t ext_inode_bitmap(const struct ext *ext, dgrp_t group);

/* staged.c */

errcode_t ext_staged_filsys(struct image_change *change, struct region region, int flags,
			    ext2_filsys *ret);

/* store.c */

/* A clause such as "it has quotas", or NULL. */
const char *ext_why_not_writable(const struct ext *ext);

/* Creates or overwrites a file and its parents. After a failure, do not commit the change. */
int ext_store(struct ext *ext, const char *path, const void *bytes, size_t n_bytes,
	      struct fault *fault);

/* blocks.c */

struct ext_run {
	uint64_t logical_block;
	uint64_t physical_block;
	uint64_t n_blocks;
};

/* Either callback may be NULL. A negative result ends the walk. */
struct ext_visitor {
	int (*tree_block)(void *context, uint64_t block); /* of the extent tree, or indirect */
	int (*run)(void *context, struct ext_run run);	  /* written data, in ascending order */
	void *context;
};

/* Visits the logical blocks in [first, end), and reads only the tree blocks that lead to them. */
int ext_walk(struct ext *ext, struct ext_inode *inode, uint64_t first, uint64_t end,
	     const struct ext_visitor *visitor);

/* *ret is 0 for a hole. */
int ext_physical_block(struct ext *ext, struct ext_inode *inode, uint64_t logical_block,
		       uint64_t *ret);

/* data.c. Both give -ENOKEY for an encrypted inode. */

int ext_read_link(struct ext *ext, struct ext_inode *inode, char **ret);

/* The range must lie within the file's size. */
int ext_read_data(struct ext *ext, struct ext_inode *inode, uint64_t offset_bytes, void *buffer,
		  size_t n_bytes);

/* directory.c */

struct ext_directory;

/* Is told which logical blocks, in [first, end), the kernel reads for a lookup. */
struct ext_lookup_listener {
	int (*needs)(void *context, uint64_t first, uint64_t end);
	void *context;
};

int ext_directory_open(struct ext *ext, uint64_t number, struct ext_directory **ret);
void ext_directory_freep(struct ext_directory **directory);

/* *ret is the inode, or 0. Blocks that an earlier call gave the listener may be omitted. */
int ext_directory_find(struct ext_directory *directory, const char *name,
		       const struct ext_lookup_listener *listener, uint64_t *ret);

/* Adds every name to a table of keys. */
int ext_directory_list(struct ext_directory *directory, struct table *names);
