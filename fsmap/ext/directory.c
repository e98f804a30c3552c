/* Looks up names in an ext directory as the kernel does, to find which blocks a lookup reads. */
#include "fsmap/ext/ext.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define LOOKUP_READAHEAD_BLOCKS 8 /* the kernel's NAMEI_RA_SIZE */
#define ENTRY_HEADER_BYTES 8
#define ROOT_INFO_OFFSET 24 /* after the entries for "." and ".." */
#define MAX_INDEX_LEVELS 3
#define HASH_CONTINUES 1u /* the block before this one has names of the same hash */

struct name {
	uint64_t block;
	ext2_ino_t inode;
};

struct ext_directory {
	struct ext *ext;
	struct ext_inode inode;
	uint64_t n_blocks;
	bool *scanned; /* for each block, so that none is parsed twice */
	struct table names;
	int inline_error;

	/* The state of the linear search, for a directory with no hash index. */
	uint64_t n_scanned, n_announced;
	const struct name *last_found;
};

struct search {
	struct ext_directory *directory;
	const struct ext_lookup_listener *listener;
	const char *name;
	ext2_dirhash_t hash;
	uint64_t n_visited;
	const struct name *found;
};

static bool has_flag(const struct ext_directory *directory, uint32_t flag)
{
	return directory->inode.fields.i_flags & flag;
}

static int add_name(struct ext_directory *directory, const struct ext2_dir_entry *entry,
		    uint64_t block)
{
	size_t name_bytes = ext2fs_dirent_name_len(entry);
	struct name *name;

	if (entry->inode == 0 || table_find(&directory->names, entry->name, name_bytes))
		return 0;
	name = table_add(&directory->names, entry->name, name_bytes, sizeof(*name));
	if (!name)
		return -ENOMEM;
	*name = (struct name){ block, entry->inode };
	return 0;
}

static const struct name *find_exactly(const struct ext_directory *directory, const char *wanted)
{
	return table_find(&directory->names, wanted, strlen(wanted));
}

static const struct name *find_in_any_case(const struct ext_directory *directory,
					   const char *wanted)
{
	const struct ext2fs_nls_table *encoding = directory->ext->fs->encoding;
	const struct name *name = find_exactly(directory, wanted);

	if (name || !encoding || !has_flag(directory, EXT4_CASEFOLD_FL))
		return name;
	while ((name = table_next(&directory->names, name))) {
		const char *key = table_key(name);

		if (ext2fs_casefold_cmp(encoding, (const unsigned char *)key, strlen(key),
					(const unsigned char *)wanted, strlen(wanted)) == 0)
			break;
	}
	return name;
}

/* *ret stays NULL for a hole. */
static int read_block(struct ext_directory *directory, uint64_t block, char **ret)
{
	struct ext *ext = directory->ext;
	uint64_t physical;
	int r;

	r = ext_physical_block(ext, &directory->inode, block, &physical);
	if (r < 0 || physical == 0)
		return r;
	*ret = malloc(ext->fs->blocksize);
	if (!*ret)
		return -ENOMEM;
	return ext_translate(
		ext, ext2fs_read_dir_block4(ext->fs, physical, *ret, 0, directory->inode.number));
}

static int scan_block(struct ext_directory *directory, uint64_t block)
{
	ext2_filsys fs = directory->ext->fs;
	AUTO_FREE char *bytes = NULL;
	unsigned entry_bytes;
	int r;

	if (directory->scanned[block])
		return 0;
	directory->scanned[block] = true;
	r = read_block(directory, block, &bytes);
	if (r < 0 || !bytes)
		return r;

	for (unsigned at = 0; at + ENTRY_HEADER_BYTES <= fs->blocksize; at += entry_bytes) {
		struct ext2_dir_entry *entry = (void *)(bytes + at);

		if (ext2fs_get_rec_len(fs, entry, &entry_bytes) || entry_bytes % 4 ||
		    entry_bytes > fs->blocksize - at ||
		    entry_bytes < ENTRY_HEADER_BYTES + (unsigned)ext2fs_dirent_name_len(entry))
			return ext_translate(directory->ext, EXT2_ET_DIR_CORRUPTED);
		r = add_name(directory, entry, block);
		if (r < 0)
			return r;
	}
	return 0;
}

static int search_linearly(struct search *search)
{
	struct ext_directory *directory = search->directory;
	uint64_t first = directory->n_announced, end = directory->n_blocks;
	const struct name *found;

	while (!find_exactly(directory, search->name) && directory->n_scanned < end) {
		int r = scan_block(directory, directory->n_scanned++);

		if (r < 0)
			return r;
	}
	found = search->found = find_in_any_case(directory, search->name);

	/*
	 * The kernel starts at the block of its last match and wraps around, so matches in two
	 * different blocks can make it read every block.
	 */
	if (found && (!directory->last_found || directory->last_found->block == found->block))
		end = MIN(end, found->block + LOOKUP_READAHEAD_BLOCKS);
	directory->last_found = found;
	if (first >= end)
		return 0;
	directory->n_announced = end;
	return search->listener->needs(search->listener->context, first, end);
}

static int bad_index(const struct search *search)
{
	return ext_damaged(search->directory->ext, "A directory's hash index is corrupted");
}

static int visit_block(struct search *search, uint64_t block)
{
	if (block >= search->directory->n_blocks ||
	    ++search->n_visited > search->directory->n_blocks)
		return bad_index(search);
	return search->listener->needs(search->listener->context, block, block + 1);
}

static int search_child(struct search *search, uint64_t block, unsigned n_levels);

/* The first entry of an index block holds the count in place of a hash. */
static int search_entries(struct search *search, const char *bytes, size_t offset,
			  unsigned n_levels)
{
	const struct ext2_dx_countlimit *header = (const void *)(bytes + offset);
	const struct ext2_dx_entry *entries = (const void *)header;
	size_t n_entries = le16toh(header->count), at = 0;
	int r;

	if (n_entries == 0 ||
	    offset + n_entries * sizeof(*entries) > search->directory->ext->fs->blocksize)
		return bad_index(search);
	while (at + 1 < n_entries && le32toh(entries[at + 1].hash) <= search->hash)
		at++;
	do
		r = search_child(search, le32toh(entries[at].block) & EXT4_DX_BLOCK_MASK, n_levels);
	while (r >= 0 && !search->found && ++at < n_entries &&
	       (le32toh(entries[at].hash) & ~HASH_CONTINUES) == search->hash);
	return r;
}

/* n_levels counts the index blocks that are still to come, this one included. */
static int search_child(struct search *search, uint64_t block, unsigned n_levels)
{
	AUTO_FREE char *bytes = NULL;
	int r = visit_block(search, block);

	if (r < 0)
		return r;
	if (n_levels == 0) {
		r = scan_block(search->directory, block);
		search->found = find_in_any_case(search->directory, search->name);
		if (search->found && search->found->block != block)
			search->found = NULL;
		return r;
	}
	r = read_block(search->directory, block, &bytes);
	if (r < 0)
		return r;
	if (!bytes)
		return bad_index(search);
	return search_entries(search, bytes, ENTRY_HEADER_BYTES, n_levels - 1);
}

static int search_index(struct search *search)
{
	struct ext_directory *directory = search->directory;
	ext2_filsys fs = directory->ext->fs;
	const struct ext2_dx_root_info *info;
	AUTO_FREE char *bytes = NULL;
	int version, r;

	r = visit_block(search, 0);
	if (r >= 0)
		r = read_block(directory, 0, &bytes);
	if (r < 0)
		return r;
	if (!bytes)
		return bad_index(search);
	info = (const void *)(bytes + ROOT_INFO_OFFSET);
	if (info->info_length != sizeof(*info) || info->indirect_levels >= MAX_INDEX_LEVELS)
		return bad_index(search);

	version = info->hash_version;
	if (version <= EXT2_HASH_TEA && (fs->super->s_flags & EXT2_FLAGS_UNSIGNED_HASH))
		version += EXT2_HASH_LEGACY_UNSIGNED;
	r = ext_translate(directory->ext,
			  ext2fs_dirhash2(version, search->name, strlen(search->name), fs->encoding,
					  directory->inode.fields.i_flags & EXT4_CASEFOLD_FL,
					  fs->super->s_hash_seed, &search->hash, NULL));
	if (r < 0)
		return r;
	return search_entries(search, bytes, ROOT_INFO_OFFSET + sizeof(*info),
			      info->indirect_levels);
}

int ext_directory_find(struct ext_directory *directory, const char *name,
		       const struct ext_lookup_listener *listener, uint64_t *ret)
{
	struct search search = { .directory = directory, .listener = listener, .name = name };
	int r;

	/* Encrypted names cannot be hashed here. The linear search fails, and lists every block. */
	if (ext2fs_has_feature_dir_index(directory->ext->fs->super) &&
	    has_flag(directory, EXT2_INDEX_FL) && !has_flag(directory, EXT4_ENCRYPT_FL))
		r = search_index(&search);
	else
		r = search_linearly(&search);
	if (r < 0)
		return r;
	*ret = search.found ? search.found->inode : 0;
	return 0;
}

int ext_directory_list(struct ext_directory *directory, struct table *names)
{
	int r = 0;

	for (uint64_t block = 0; r >= 0 && block < directory->n_blocks; block++)
		r = scan_block(directory, block);
	for (void *name = NULL; r >= 0 && (name = table_next(&directory->names, name));)
		r = table_add_key(names, table_key(name), strlen(table_key(name)));
	return r;
}

static int add_inline_name(struct ext2_dir_entry *entry, int offset, int block_bytes, char *block,
			   void *context)
{
	struct ext_directory *directory = context;

	(void)offset, (void)block_bytes, (void)block;
	directory->inline_error = add_name(directory, entry, 0);
	return directory->inline_error < 0 ? DIRENT_ABORT : 0;
}

static int scan_inline(struct ext_directory *directory)
{
	errcode_t code = ext2fs_dir_iterate(directory->ext->fs, directory->inode.number, 0, NULL,
					    add_inline_name, directory);

	return directory->inline_error ?: ext_translate(directory->ext, code);
}

static int prepare_blocks(struct ext_directory *directory)
{
	directory->n_blocks = ext_inode_n_blocks(directory->ext, &directory->inode);
	if (directory->n_blocks == 0 ||
	    directory->n_blocks > ext2fs_blocks_count(directory->ext->fs->super))
		return ext_damaged(directory->ext, "A directory has an impossible size");
	directory->scanned = calloc(directory->n_blocks, sizeof(*directory->scanned));
	return directory->scanned ? 0 : -ENOMEM;
}

int ext_directory_open(struct ext *ext, uint64_t number, struct ext_directory **ret)
{
	AUTO(ext_directory_freep) struct ext_directory *directory = calloc(1, sizeof(*directory));
	int r;

	if (!directory)
		return -ENOMEM;
	directory->ext = ext;
	r = ext_read_inode(ext, number, &directory->inode);
	if (r < 0)
		return r;
	r = has_flag(directory, EXT4_INLINE_DATA_FL) ? scan_inline(directory)
						     : prepare_blocks(directory);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(directory);
	return 0;
}

void ext_directory_freep(struct ext_directory **directory)
{
	if (*directory) {
		table_done(&(*directory)->names);
		free((*directory)->scanned);
	}
	free(TAKE_PTR(*directory));
}
