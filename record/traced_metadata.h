/* What the trace of an ext file system's device says about one of its inodes. */
#pragma once

#include "record/walk.h"

/* The start of the device's page that holds an inode. False if metadata is not traced here. */
bool find_inode_page(const struct walk *walk, uint64_t inode, uint64_t *ret);

uint32_t metadata_read_time(const struct walk *walk, uint64_t address_bytes);

/* Every lookup in a folder, and every use of a long link, begins at its first block. */
bool first_block_was_read(const struct walk *walk, uint64_t inode, uint64_t if_no_block);

/* Whether a listed path already accounts for that page of an inode table. */
bool is_explained(const struct walk *walk, uint64_t inode_page);

/* Notes that a listed path now accounts for the inode's block, and returns when that was read. */
uint32_t explain_inode(struct walk *walk, uint64_t inode);
