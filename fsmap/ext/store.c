/* Puts one file into an ext image. It takes only free blocks, so no other file moves. */
#include "fsmap/ext/ext.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/range.h"

/* Room for new and growing parent folders, SELinux labels, and the file's block map. */
#define SPARE_BLOCKS 16
#define SPARE_INODES 4
#define LEAST_GROUP_BLOCKS 50

#define LABEL_ATTRIBUTE "security.selinux"

const char *ext_why_not_writable(const struct ext *ext)
{
	struct ext2_super_block *super = ext->fs->super;

	if (ext2fs_has_feature_journal_needs_recovery(super) || super->s_state != EXT2_VALID_FS)
		return "it is mounted, or needs e2fsck";
	if (ext2fs_has_feature_quota(super))
		return "it has quotas, which this would leave wrong";
	if (ext2fs_has_feature_mmp(super))
		return "it has multiple-mount protection";
	if (ext2fs_has_feature_readonly(super) || ext2fs_has_feature_shared_blocks(super))
		return "it is marked as never to be written";
	return NULL;
}

static errcode_t add_name(ext2_filsys fs, ext2_ino_t folder, const char *name, ext2_ino_t number,
			  int type)
{
	errcode_t code = ext2fs_link(fs, folder, name, number, type);

	if (code == EXT2_ET_DIR_NO_SPACE)
		code = ext2fs_expand_dir(fs, folder) ?: ext2fs_link(fs, folder, name, number, type);
	return code;
}

static errcode_t make_folder(ext2_filsys fs, ext2_ino_t parent, const char *name, ext2_ino_t *ret)
{
	return ext2fs_new_inode(fs, parent, S_IFDIR, NULL, ret)
		       ?: ext2fs_mkdir(fs, parent, *ret, NULL)
				  ?: add_name(fs, parent, name, *ret, EXT2_FT_DIR);
}

static errcode_t make_file(ext2_filsys fs, ext2_ino_t parent, const char *name, ext2_ino_t *ret)
{
	struct ext2_inode inode = { .i_mode = S_IFREG | 0644, .i_links_count = 1 };
	ext2_extent_handle_t tree = NULL;
	errcode_t code = ext2fs_new_inode(fs, parent, inode.i_mode, NULL, ret);

	/* Opening the extent tree of an empty inode creates that tree. */
	if (!code && ext2fs_has_feature_extents(fs->super))
		code = ext2fs_extent_open2(fs, *ret, &inode, &tree);
	ext2fs_extent_free(tree);
	if (code)
		return code;
	ext2fs_inode_alloc_stats2(fs, *ret, +1, false);
	return ext2fs_write_new_inode(fs, *ret, &inode)
		       ?: add_name(fs, parent, name, *ret, EXT2_FT_REG_FILE);
}

static void attributes_closep(struct ext2_xattr_handle **attributes)
{
	if (*attributes)
		ext2fs_xattrs_close(attributes);
}

static errcode_t read_attributes(ext2_filsys fs, ext2_ino_t number, struct ext2_xattr_handle **ret)
{
	return ext2fs_xattrs_open(fs, number, ret) ?: ext2fs_xattrs_read(*ret);
}

/* Like the kernel, gives an unlabelled inode the SELinux label of its folder. */
static errcode_t inherit_label(ext2_filsys fs, ext2_ino_t parent, ext2_ino_t number)
{
	AUTO(attributes_closep) struct ext2_xattr_handle *parents = NULL, *own = NULL;
	AUTO_FREE void *label = NULL;
	size_t n_bytes;
	errcode_t code = read_attributes(fs, number, &own)
				 ?: ext2fs_xattr_get(own, LABEL_ATTRIBUTE, &label, &n_bytes);

	if (code != EXT2_ET_EA_KEY_NOT_FOUND)
		return code == EXT2_ET_MISSING_EA_FEATURE ? 0 : code;
	code = read_attributes(fs, parent, &parents)
		       ?: ext2fs_xattr_get(parents, LABEL_ATTRIBUTE, &label, &n_bytes);
	if (code)
		return code == EXT2_ET_EA_KEY_NOT_FOUND ? 0 : code;
	return ext2fs_xattr_set(own, LABEL_ATTRIBUTE, label, n_bytes);
}

/* Links to folders are followed, inside the image. */
static errcode_t find_or_make(ext2_filsys fs, char *path, ext2_ino_t *ret)
{
	errcode_t code = 0;

	*ret = EXT2_ROOT_INO;
	for (path++; !code && path;) {
		const char *name = strsep(&path, "/");
		/* Label the file and its folder even if they exist: an earlier run may not have. */
		bool is_ours = !path || !strchr(path, '/');
		ext2_ino_t parent = *ret;

		code = ext2fs_lookup(fs, parent, name, strlen(name), NULL, ret);
		if (code == EXT2_ET_FILE_NOT_FOUND) {
			code = (path ? make_folder : make_file)(fs, parent, name, ret);
			is_ours = true;
		}
		if (!code && is_ours)
			code = inherit_label(fs, parent, *ret);
		if (!code && path)
			code = ext2fs_follow_link(fs, EXT2_ROOT_INO, parent, *ret, ret);
	}
	return code;
}

/* Zeroes the old file's tail, or the freed blocks would ship with the old list's paths. */
static errcode_t erase_rest(ext2_file_t file, size_t start_bytes)
{
	static const char zeroes[4 * KIB];
	uint64_t end_bytes = MIN(EXT2_I_SIZE(ext2fs_file_get_inode(file)), MAX_INPUT_BYTES);
	errcode_t code = 0;

	for (uint64_t at = start_bytes; !code && at < end_bytes; at += sizeof(zeroes))
		code = ext2fs_file_write(file, zeroes, MIN(end_bytes - at, sizeof(zeroes)), NULL);
	return code ?: ext2fs_file_flush(file);
}

static errcode_t overwrite(ext2_filsys fs, ext2_ino_t number, const void *bytes, size_t n_bytes)
{
	ext2_file_t file;
	errcode_t code = ext2fs_file_open(fs, number, EXT2_FILE_WRITE, &file), close_code;

	if (code)
		return code;
	code = ext2fs_file_write(file, bytes, n_bytes, NULL)
		       ?: erase_rest(file, n_bytes) ?: ext2fs_file_set_size2(file, n_bytes);
	close_code = ext2fs_file_close(file);
	return code ?: close_code;
}

/* What a new group spends on itself. resize2fs also drops a last group that is nearly empty. */
static uint64_t group_overhead_blocks(ext2_filsys fs)
{
	return 1 + fs->desc_blocks + fs->super->s_reserved_gdt_blocks + 2 +
	       fs->inode_blocks_per_group + LEAST_GROUP_BLOCKS;
}

/* Returns a count of blocks at which the file fits, and which resize2fs does not round down. */
static uint64_t count_blocks_to_fit(ext2_filsys fs, size_t n_bytes)
{
	uint64_t n_blocks = ext2fs_blocks_count(fs->super),
		 n_free = ext2fs_free_blocks_count(fs->super);
	uint64_t n_wanted = ext2fs_div64_ceil(n_bytes, fs->blocksize), n_missing;
	uint64_t group_end = fs->super->s_first_data_block +
			     EXT2_GROUPS_TO_BLOCKS(fs->super, fs->group_desc_count);
	bool lacks_inodes = fs->super->s_free_inodes_count < SPARE_INODES;

	n_wanted += n_wanted / 128 + SPARE_BLOCKS * EXT2FS_CLUSTER_RATIO(fs);
	n_missing = MAX(n_wanted - MIN(n_free, n_wanted), 1);
	if (lacks_inodes)
		n_missing = MAX(n_missing, group_end - n_blocks + 1);
	n_blocks += n_missing;
	for (; group_end < n_blocks; group_end += fs->super->s_blocks_per_group)
		n_blocks += group_overhead_blocks(fs);
	return round_up(n_blocks,
			MAX(PAGE_BYTES / fs->blocksize, (uint64_t)EXT2FS_CLUSTER_RATIO(fs)));
}

int ext_store(struct ext *ext, const char *path, const void *bytes, size_t n_bytes,
	      struct fault *fault)
{
	AUTO_FREE char *names = strdup(path);
	ext2_filsys fs = ext->fs;
	/* Counted first, since a failed attempt uses up all that is free. */
	uint64_t n_blocks_to_fit = count_blocks_to_fit(fs, n_bytes);
	struct ext2_inode inode;
	errcode_t code;
	ext2_ino_t number;

	code = names ? ext2fs_read_bitmaps(fs) : EXT2_ET_NO_MEMORY;
	code = code ?: find_or_make(fs, names, &number) ?: ext2fs_read_inode(fs, number, &inode);
	if (!code && (!S_ISREG(inode.i_mode) || inode.i_links_count != 1))
		return fault_set(fault, -EEXIST, "its %s is not a file of its own", path);
	code = code ?: overwrite(fs, number, bytes, n_bytes);
	if (code == EXT2_ET_BLOCK_ALLOC_FAIL || code == EXT2_ET_INODE_ALLOC_FAIL)
		return fault_set(fault, -ENOSPC,
				 "it has no room for the list's %zu bytes; add %" PRIu64
				 " blocks of %u bytes, as 'resize2fs FILESYSTEM %" PRIu64 "' does",
				 n_bytes,
				 n_blocks_to_fit - (uint64_t)ext2fs_blocks_count(fs->super),
				 fs->blocksize, n_blocks_to_fit);
	if (!code && (fs->flags & EXT2_FLAG_CHANGED))
		code = ext2fs_flush(fs);
	return code ? fault_set(fault, ext_translate(ext, code), "%s", error_message(code)) : 0;
}
