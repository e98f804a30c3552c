/* Reads the directories, symlinks and files of a squashfs image, through libsquashfs. */
#include "fsmap/packed/packed.h"

/* A device has no images to read, so its toolchain need not have the library. */
#if __has_include(<sqfs/super.h>)

#include <dlfcn.h>
#include <endian.h>
#include <sqfs/block.h>
#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/error.h>
#include <sqfs/frag_table.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_reader.h>
#include <sqfs/super.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Loaded on demand, so that the recorder does not read it and its codecs in every boot. */
#define LIBRARY "libsquashfs.so.1"
#define FUNCTIONS(X)                                                                               \
	X(sqfs_super_read)                                                                         \
	X(sqfs_compressor_config_init)                                                             \
	X(sqfs_compressor_create)                                                                  \
	X(sqfs_meta_reader_seek)                                                                   \
	X(sqfs_meta_reader_read)                                                                   \
	X(sqfs_meta_reader_create)                                                                 \
	X(sqfs_meta_reader_read_inode)                                                             \
	X(sqfs_meta_reader_readdir)                                                                \
	X(sqfs_readdir_state_init)                                                                 \
	X(sqfs_data_reader_create)                                                                 \
	X(sqfs_data_reader_load_fragment_table)                                                    \
	X(sqfs_data_reader_read)                                                                   \
	X(sqfs_frag_table_create)                                                                  \
	X(sqfs_frag_table_read)                                                                    \
	X(sqfs_frag_table_lookup)                                                                  \
	X(sqfs_inode_get_file_block_start)                                                         \
	X(sqfs_inode_get_frag_location)                                                            \
	X(sqfs_inode_get_file_size)
#define DECLARE(name) __typeof__(name) *(name);
#define LOAD(name) &&(reader->name = dlsym(library, #name))

/* No codec packs a metadata block of 8 KiB, with its header, into fewer than 8 bytes. */
#define MAX_PACKING 1024

#define BAD_FRAGMENTS "The table of fragments cannot be unpacked"
#define UNKNOWN_COMPRESSION "libsquashfs lacks its compression" GIVE_SOURCE_TREE

struct reader {
	sqfs_file_t file; /* first, so that its callbacks can find the rest */
	struct packed *packed;
	sqfs_super_t super;
	sqfs_compressor_t *codec;
	sqfs_meta_reader_t *inodes, *directories;
	sqfs_data_reader_t *data;     /* once a file was read */
	sqfs_frag_table_t *fragments; /* once a file's runs were asked for */
	FUNCTIONS(DECLARE)
};

static int read_at(sqfs_file_t *file, sqfs_u64 offset_bytes, void *buffer, size_t n_bytes)
{
	struct packed *packed = ((struct reader *)file)->packed;

	return packed_read(packed, offset_bytes, buffer, n_bytes) < 0 ? SQFS_ERROR_IO : 0;
}

static bool read_next(struct reader *reader, void *buffer, size_t n_bytes)
{
	return reader->sqfs_meta_reader_read(reader->inodes, buffer, n_bytes) == 0;
}

/* libsquashfs allocates the size that an inode claims before checking it, so check it first. */
static bool claims_too_much(struct reader *reader, uint64_t id)
{
	const sqfs_super_t *super = &reader->super;
	uint64_t table_bytes = super->directory_table_start - super->inode_table_start;
	sqfs_inode_file_ext_t file;
	sqfs_inode_slink_t link;
	sqfs_inode_t base;

	if (reader->sqfs_meta_reader_seek(reader->inodes, super->inode_table_start + (id >> 16),
					  id & 0xffff) < 0 ||
	    !read_next(reader, &base, sizeof(base)))
		return false;
	switch (le16toh(base.type)) {
	case SQFS_INODE_SLINK:
	case SQFS_INODE_EXT_SLINK:
		return read_next(reader, &link, sizeof(link)) &&
		       le32toh(link.target_size) > MAX_PATH_BYTES + 1;
	case SQFS_INODE_EXT_FILE:
		return read_next(reader, &file, sizeof(file)) &&
		       le64toh(file.file_size) / super->block_size * sizeof(uint32_t) /
				       MAX_PACKING >
			       MIN(table_bytes, super->bytes_used);
	default:
		return false;
	}
}

static int read_whole_inode(struct reader *reader, uint64_t id, sqfs_inode_generic_t **ret)
{
	if (claims_too_much(reader, id))
		return packed_damaged(reader->packed, "An inode has an impossible size");
	if (reader->sqfs_meta_reader_read_inode(reader->inodes, &reader->super, id >> 16,
						id & 0xffff, ret) < 0)
		return packed_damaged(reader->packed, "An inode cannot be unpacked");
	return 0;
}

static int read_inode(struct reader *reader, uint64_t id, struct packed_inode *ret)
{
	AUTO_FREE sqfs_inode_generic_t *inode = NULL;
	int r = read_whole_inode(reader, id, &inode);

	if (r < 0)
		return r;
	*ret = (struct packed_inode){ .id = id, .mode = inode->base.mode };
	if (S_ISLNK(ret->mode))
		ret->size_bytes = inode->data.slink.target_size;
	else if (S_ISREG(ret->mode))
		reader->sqfs_inode_get_file_size(inode, &ret->size_bytes);
	return 0;
}

static int squashfs_read_directory(struct packed *packed, const struct packed_inode *directory,
				   struct table *names)
{
	AUTO_FREE sqfs_inode_generic_t *inode = NULL;
	struct reader *reader = packed->reader;
	sqfs_readdir_state_t position;
	int r = read_whole_inode(reader, directory->id, &inode);

	if (r >= 0 && reader->sqfs_readdir_state_init(&position, &reader->super, inode) < 0)
		return -ENOTDIR;
	while (r >= 0) {
		AUTO_FREE sqfs_dir_entry_t *entry = NULL;
		struct packed_inode child;
		uint64_t id;

		r = reader->sqfs_meta_reader_readdir(reader->directories, &position, &entry, NULL,
						     &id);
		if (r != 0)
			return r > 0 ? 0 : packed_damaged(packed, "A directory cannot be unpacked");
		r = read_inode(reader, id, &child);
		if (r >= 0)
			r = packed_add_name(packed, names, (char *)entry->name, entry->size + 1u,
					    child);
	}
	return r;
}

static int squashfs_read_link(struct packed *packed, const struct packed_inode *link, char *target)
{
	AUTO_FREE sqfs_inode_generic_t *inode = NULL;
	int r = read_whole_inode(packed->reader, link->id, &inode);

	if (r >= 0)
		memcpy(target, inode->extra, MIN(link->size_bytes, inode->payload_bytes_used));
	return r;
}

/* Each fragment takes at least a byte of the image. libsquashfs would allocate before it checks. */
static bool has_possible_fragments(const sqfs_super_t *super)
{
	return super->fragment_entry_count <= super->bytes_used;
}

static int open_data(struct reader *reader)
{
	const sqfs_super_t *super = &reader->super;

	reader->data =
		reader->sqfs_data_reader_create(&reader->file, super->block_size, reader->codec, 0);
	if (!reader->data)
		return -ENOMEM;
	if (has_possible_fragments(super) &&
	    reader->sqfs_data_reader_load_fragment_table(reader->data, super) == 0)
		return 0;
	sqfs_destroy(TAKE_PTR(reader->data));
	return packed_damaged(reader->packed, BAD_FRAGMENTS);
}

static int squashfs_read_data(struct packed *packed, const struct packed_inode *file,
			      uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	AUTO_FREE sqfs_inode_generic_t *inode = NULL;
	struct reader *reader = packed->reader;
	int r = reader->data ? 0 : open_data(reader);

	if (r >= 0)
		r = read_whole_inode(reader, file->id, &inode);
	if (r < 0)
		return r;
	if (n_bytes > INT32_MAX)
		return -EFBIG;
	if (reader->sqfs_data_reader_read(reader->data, inode, offset_bytes, buffer, n_bytes) !=
	    (sqfs_s32)n_bytes)
		return packed_damaged(packed, "A file cannot be unpacked");
	return 0;
}

static int find_fragment(struct reader *reader, uint32_t index, sqfs_fragment_t *ret)
{
	if (!reader->fragments) {
		reader->fragments = reader->sqfs_frag_table_create(0);
		if (!reader->fragments)
			return -ENOMEM;
		/* After a failure the table is empty, so each lookup fails. */
		if (has_possible_fragments(&reader->super))
			reader->sqfs_frag_table_read(reader->fragments, &reader->file,
						     &reader->super, reader->codec);
	}
	if (reader->sqfs_frag_table_lookup(reader->fragments, index, ret) < 0)
		return packed_damaged(reader->packed, BAD_FRAGMENTS);
	return 0;
}

/* A file's blocks follow one another, and its end may lie in a block of fragments. */
static int squashfs_find_runs(struct packed *packed, const struct packed_inode *file,
			      struct stored_runs *runs)
{
	AUTO_FREE sqfs_inode_generic_t *inode = NULL;
	struct reader *reader = packed->reader;
	struct stored_run run = { .length_bytes = reader->super.block_size, .is_unit = true };
	uint32_t fragment_index, fragment_offset;
	sqfs_fragment_t fragment = { 0 };
	int r = read_whole_inode(reader, file->id, &inode);

	if (r < 0)
		return r;
	reader->sqfs_inode_get_file_block_start(inode, &run.physical_bytes);
	for (size_t i = 0; r >= 0 && i < sqfs_inode_get_file_block_count(inode); i++) {
		run.stored_bytes = SQFS_ON_DISK_BLOCK_SIZE(inode->extra[i]);
		r = run.stored_bytes > 0 ? stored_runs_add(runs, run) : 0;
		run.offset_bytes += run.length_bytes;
		run.physical_bytes += run.stored_bytes;
	}
	if (r < 0 || run.offset_bytes >= file->size_bytes)
		return r;
	reader->sqfs_inode_get_frag_location(inode, &fragment_index, &fragment_offset);
	r = find_fragment(reader, fragment_index, &fragment);
	run.physical_bytes = fragment.start_offset;
	run.stored_bytes = SQFS_ON_DISK_BLOCK_SIZE(fragment.size);
	return r ?: stored_runs_add(runs, run);
}

static int open_tables(struct reader *reader, struct fault *fault)
{
	const sqfs_super_t *super = &reader->super;
	sqfs_compressor_config_t config;

	if (reader->sqfs_compressor_config_init(&config, super->compression_id, super->block_size,
						SQFS_COMP_FLAG_UNCOMPRESS) < 0 ||
	    reader->sqfs_compressor_create(&config, &reader->codec) < 0)
		return packed_unsupported(reader->packed, UNKNOWN_COMPRESSION);
	reader->inodes = reader->sqfs_meta_reader_create(&reader->file, reader->codec,
							 super->inode_table_start,
							 super->directory_table_start);
	reader->directories = reader->sqfs_meta_reader_create(
		&reader->file, reader->codec, super->directory_table_start, super->bytes_used);
	if (!reader->inodes || !reader->directories)
		return fault_from_errno(fault, -ENOMEM);
	return 0;
}

static int squashfs_open(struct packed *packed, struct fault *fault)
{
	struct reader *reader = packed->reader = calloc(1, sizeof(*reader));
	void *library = dlopen(LIBRARY, RTLD_NOW);
	int r;

	if (!reader)
		return fault_from_errno(fault, -ENOMEM);
	if (!(library FUNCTIONS(LOAD)))
		return fault_set(
			fault, -ELIBACC,
			"reading squashfs needs libsquashfs 1.2 or later (%s); install it, "
			"or give the source tree with --root",
			dlerror());
	reader->packed = packed;
	reader->file.read_at = read_at;

	r = reader->sqfs_super_read(&reader->super, &reader->file);
	if (r == SFQS_ERROR_SUPER_VERSION) /* so spelled by the library */
		return packed_unsupported(packed, "libsquashfs reads only version 4.0 of "
						  "squashfs" GIVE_SOURCE_TREE);
	if (r == SQFS_ERROR_UNSUPPORTED)
		return packed_unsupported(packed, UNKNOWN_COMPRESSION);
	if (r < 0)
		return packed_damaged(packed, "The superblock makes no sense");
	if (reader->super.bytes_used > packed->region.size_bytes)
		return fault_set(fault, -ENODATA, "it is cut short");
	r = open_tables(reader, fault);
	return r < 0 ? r : read_inode(reader, reader->super.root_inode_ref, &packed->root);
}

static void squashfs_close(void *own)
{
	struct reader *reader = own;

	sqfs_destroy(reader->data);
	sqfs_destroy(reader->fragments);
	sqfs_destroy(reader->directories);
	sqfs_destroy(reader->inodes);
	sqfs_destroy(reader->codec);
	free(reader);
}

const struct packed_format squashfs_format = { squashfs_open,		squashfs_close,
					       squashfs_read_directory, squashfs_read_link,
					       squashfs_read_data,	squashfs_find_runs };

#else

static int refuse(struct packed *packed, struct fault *fault)
{
	(void)fault;
	return packed_unsupported(packed,
				  "bootwarm was built without libsquashfs" GIVE_SOURCE_TREE);
}

const struct packed_format squashfs_format = { .open = refuse };

#endif
