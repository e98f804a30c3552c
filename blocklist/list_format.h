/*
 * A list on disk, little-endian: header, file systems, files, extents, strings and profile text.
 * The records are those of list.h, so a section is read straight into its array.
 */
#pragma once

#include <asm/byteorder.h>
#include <zlib.h>

#include "blocklist/list.h"

#define LIST_MAGIC "BOOTWARM"

/* A string that begins with this, as no path does, starts the optional sections. */
#define OPTIONAL_SECTION_MARK "/./"

/* A reader refuses an unknown flag in the low half of a record's flags, and ignores the others. */
#define FS_FLAGS_REQUIRED 0xffff
#define FILE_FLAGS_REQUIRED 0x0f
#define EXTENT_FLAGS_REQUIRED 0x0f
#define FS_FLAGS_KNOWN (FS_UNBOUND | FS_NO_ADDRESSES | FS_SORTED)
#define FILE_FLAGS_KNOWN (FILE_WRITTEN | FILE_CHANGED)
#define EXTENT_FLAGS_KNOWN EXTENT_NO_ADDRESS

/* Every version keeps the first four fields, so that a reader can tell newer from damaged. */
struct list_header {
	char magic[8];
	__le32 version;
	__le32 crc32; /* of every other byte in the file */
	__le64 total_bytes;
	__le32 n_filesystems;
	__le32 n_files;
	__le32 n_extents;
	__le32 strings_bytes;
	__le32 profile_bytes;
	__le32 optional_flags; /* none is defined; a reader ignores unknown ones */
	__le32 required_flags; /* none is defined; an unknown one means a newer list */
	__le32 spare[3];       /* zeroes; anything else means a newer list */
};

#define ASSERT_LAYOUT(type, n_bytes, last_field)                                                   \
	_Static_assert(sizeof(type) == (n_bytes) &&                                                \
			       offsetof(type, last_field) + sizeof(((type *)0)->last_field) ==     \
				       (n_bytes),                                                  \
		       "the on-disk layout has changed")

ASSERT_LAYOUT(struct list_header, 64, spare);
ASSERT_LAYOUT(struct list_filesystem, 40, flags);
ASSERT_LAYOUT(struct list_file, 40, flags);
ASSERT_LAYOUT(struct list_extent, 32, flags);

/* The file's size by the counts. Each is 32 bits wide, so the sum cannot overflow. */
static inline uint64_t list_header_sum_bytes(const struct list_header *header)
{
	return sizeof(*header) +
	       (uint64_t)__le32_to_cpu(header->n_filesystems) * sizeof(struct list_filesystem) +
	       (uint64_t)__le32_to_cpu(header->n_files) * sizeof(struct list_file) +
	       (uint64_t)__le32_to_cpu(header->n_extents) * sizeof(struct list_extent) +
	       __le32_to_cpu(header->strings_bytes) + __le32_to_cpu(header->profile_bytes);
}

/* The checksum of the header alone, to be continued over the sections. */
static inline uint32_t list_header_crc(const struct list_header *header)
{
	const size_t after_crc = offsetof(struct list_header, total_bytes);
	const uint8_t *bytes = (const uint8_t *)header;

	return crc32(crc32(0, bytes, offsetof(struct list_header, crc32)), bytes + after_crc,
		     sizeof(*header) - after_crc);
}

/* Writes the size and the checksum into a list's bytes, which hold at least a header. */
static inline void list_seal(void *bytes, size_t n_bytes)
{
	struct list_header *header = bytes;

	header->total_bytes = __cpu_to_le64(n_bytes);
	header->crc32 = __cpu_to_le32(
		crc32(list_header_crc(header), (uint8_t *)(header + 1), n_bytes - sizeof(*header)));
}

#define SWAP_FIELD(bits, field) ((field) = __le##bits##_to_cpu(field))

/* Turns the records from disk order to host order, or back: it is the same swap. */
static inline void list_swap_bytes(struct list *list)
{
	for (size_t i = 0; i < list->n_filesystems; i++) {
		SWAP_FIELD(32, list->filesystems[i].mount_point);
		SWAP_FIELD(32, list->filesystems[i].flags);
	}
	for (size_t i = 0; i < list->n_files; i++) {
		SWAP_FIELD(64, list->files[i].inode);
		SWAP_FIELD(64, list->files[i].size_bytes);
		SWAP_FIELD(64, list->files[i].mtime_ns);
		SWAP_FIELD(32, list->files[i].path);
		SWAP_FIELD(32, list->files[i].first_use_ms);
		SWAP_FIELD(32, list->files[i].generation);
		SWAP_FIELD(16, list->files[i].filesystem);
	}
	for (size_t i = 0; i < list->n_extents; i++) {
		SWAP_FIELD(64, list->extents[i].physical_bytes);
		SWAP_FIELD(64, list->extents[i].offset_bytes);
		SWAP_FIELD(32, list->extents[i].length_bytes);
		SWAP_FIELD(32, list->extents[i].file);
		SWAP_FIELD(32, list->extents[i].first_use_ms);
		SWAP_FIELD(16, list->extents[i].batch);
	}
}
