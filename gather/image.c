/* Lays out an image's gathered blocks: tree blocks, then folders, then the placer's pieces. */
#include "gather/image.h"

#include <stdlib.h>
#include <string.h>

#include "gather/ext_check.h"
#include "gather/ext_move.h"
#include "gather/placement.h"
#include "gather/system_files.h"
#include "system/block_device.h"

/* In a shorter run of free blocks, the data would lie no closer together than it does. */
#define MIN_ROOM_BYTES (256 * KIB)
/* Stands for the tree blocks in a placement. */
#define NO_FILE UINT32_MAX

struct layout {
	struct ext *ext;
	const struct list *list;
	unsigned filesystem; /* of the list; the others' files are not in ext */
	struct placement placement;
	struct byte_range *rooms;
	size_t n_rooms, rooms_capacity;
};

static void layout_done(struct layout *layout)
{
	placement_done(&layout->placement);
	free(layout->rooms);
}

/* A boot loader, or the kernel's resume_offset=, may have stored the address of such a file. */
static int is_pinned(const struct layout *layout, uint32_t file)
{
	static char head[64 * KIB];
	struct ext_inode inode;
	size_t n_bytes = MIN(layout->list->files[file].size_bytes, sizeof(head));
	int r = ext_read_inode(layout->ext, layout->list->files[file].inode, &inode);

	if (r < 0)
		return r;
	if ((inode.fields.i_flags & EXT2_IMMUTABLE_FL) ||
	    path_is_under(list_file_path(layout->list, file), "/boot"))
		return true;
	return ext_read_data(layout->ext, &inode, 0, head, n_bytes) == 0 &&
	       is_swap_header(head, n_bytes);
}

static int choose_data(struct layout *layout, struct placement *ret)
{
	const struct list *list = layout->list;
	const struct placement_disk disk = { layout->ext->fs->blocksize, USUAL_READ_AHEAD_BYTES };
	AUTO_FREE bool *may_move = calloc(list->n_files + 1, sizeof(*may_move));

	if (!may_move)
		return -ENOMEM;
	for (size_t i = 0; i < list->n_files; i++) {
		const struct list_file *file = &list->files[i];
		bool is_candidate =
			file->type == FILE_REGULAR && file->filesystem == layout->filesystem;
		int r = is_candidate ? is_pinned(layout, i) : true;

		if (r < 0)
			return r;
		may_move[i] = !r;
	}
	return placement_choose(list, may_move, disk, ret);
}

static int count_block(void *context, uint64_t block)
{
	(void)block;
	++*(uint64_t *)context;
	return 0;
}

/* Adds the tree blocks that a file has, and those that it gets by being split. */
static int count_tree_blocks(const struct layout *layout, const struct piece *first,
			     uint64_t *total)
{
	struct ext_visitor counter = { .tree_block = count_block, .context = total };
	struct ext_inode inode;
	int r = ext_read_inode(layout->ext, layout->list->files[first->file].inode, &inode);

	*total += first->n_tree_blocks;
	return r ?: ext_walk(layout->ext, &inode, 0, UINT64_MAX, &counter);
}

/* Counts the pieces from the first on that belong to its file. */
static size_t count_file_pieces(const struct placement *placement, size_t first)
{
	size_t end = first + 1;

	while (end < placement->n_pieces &&
	       placement->pieces[end].file == placement->pieces[first].file)
		end++;
	return end - first;
}

/* Folders and long symlinks move whole. Those that are stored in their inodes have no blocks. */
static int add_folders(struct layout *layout)
{
	struct placement *placement = &layout->placement;

	for (size_t i = 0; i < layout->list->n_files; i++) {
		const struct list_file *file = &layout->list->files[i];
		struct ext_inode inode;
		uint64_t block = 0;
		int r = 0;

		if (file->filesystem == layout->filesystem &&
		    (file->type == FILE_DIRECTORY || file->type == FILE_SYMLINK))
			r = ext_read_inode(layout->ext, file->inode, &inode)
				    ?: ext_physical_block(layout->ext, &inode, 0, &block);
		if (r < 0)
			return r;
		if (block)
			placement->pieces[placement->n_pieces++] = (struct piece){
				.length_bytes = round_up(ext_inode_size_bytes(&inode),
							 layout->ext->fs->blocksize),
				.file = i,
			};
	}
	return 0;
}

static int choose_pieces(struct layout *layout)
{
	AUTO(placement_done) struct placement data = { 0 };
	struct placement *all = &layout->placement;
	uint64_t n_tree_blocks = 0;
	int r = choose_data(layout, &data);

	if (r < 0)
		return r;
	all->pieces = calloc(1 + layout->list->n_files + data.n_pieces, sizeof(*all->pieces));
	if (!all->pieces)
		return -ENOMEM;
	all->n_pieces = 1;
	r = add_folders(layout);
	for (size_t i = 0; i < data.n_pieces; i++)
		all->pieces[all->n_pieces++] = data.pieces[i];
	for (size_t i = 1; r == 0 && i < all->n_pieces; i += count_file_pieces(all, i))
		r = count_tree_blocks(layout, &all->pieces[i], &n_tree_blocks);
	all->pieces[0] = (struct piece){ .length_bytes = n_tree_blocks * layout->ext->fs->blocksize,
					 .file = NO_FILE };
	for (size_t i = 0; i < all->n_pieces; i++)
		all->n_bytes += all->pieces[i].length_bytes;
	return r;
}

static int find_rooms(struct layout *layout)
{
	ext2_filsys fs = layout->ext->fs;
	uint64_t least_bytes = MIN(layout->placement.n_bytes, MIN_ROOM_BYTES);
	blk64_t last = ext2fs_blocks_count(fs->super) - 1, start,
		end = fs->super->s_first_data_block;

	while (end <= last &&
	       ext2fs_find_first_zero_block_bitmap2(fs->block_map, end, last, &start) == 0) {
		if (ext2fs_find_first_set_block_bitmap2(fs->block_map, start, last, &end) != 0)
			end = last + 1;
		if ((end - start) * fs->blocksize < least_bytes)
			continue;
		if (ARRAY_RESERVE(layout->rooms, layout->rooms_capacity, layout->n_rooms + 1) < 0)
			return -ENOMEM;
		layout->rooms[layout->n_rooms++] =
			(struct byte_range){ start * fs->blocksize, end * fs->blocksize };
	}
	return 0;
}

struct run_count {
	uint64_t n_runs, slack_blocks;
	uint64_t next_logical, next_physical;
	uint64_t hole_blocks; /* since the last data. A gathering leaves a gap for them */
};

/* A run ends where a disk would have to seek. */
static int count_run(void *context, struct ext_run run)
{
	struct run_count *count = context;
	uint64_t gap_blocks = count->slack_blocks + TAKE(count->hole_blocks, 0) +
			      run.logical_block - count->next_logical;

	count->n_runs +=
		run.physical_block - count->next_physical > gap_blocks || count->n_runs == 0;
	count->next_logical = run.logical_block + run.n_blocks;
	count->next_physical = run.physical_block + run.n_blocks;
	return 0;
}

/* Counts the runs in which the pieces lie now, when read in their order. */
static int count_present_runs(const struct layout *layout, uint64_t *ret)
{
	uint32_t block_bytes = layout->ext->fs->blocksize;
	struct run_count count = { .slack_blocks = MIN_ROOM_BYTES / block_bytes };
	const struct ext_visitor counter = { .run = count_run, .context = &count };
	int r = 0;

	for (size_t i = 0; r == 0 && i < layout->placement.n_pieces; i++) {
		const struct piece *piece = &layout->placement.pieces[i];
		uint64_t end = (piece->offset_bytes + piece->length_bytes) / block_bytes;
		struct ext_inode inode;

		if (piece->file == NO_FILE)
			continue;
		count.next_logical = piece->offset_bytes / block_bytes;
		r = ext_read_inode(layout->ext, layout->list->files[piece->file].inode, &inode)
			    ?: ext_walk(layout->ext, &inode, count.next_logical, end, &counter);
		count.hole_blocks += end - count.next_logical;
	}
	*ret = count.n_runs;
	return r;
}

static errcode_t move_file(const struct layout *layout, const struct piece *pieces, size_t n_pieces)
{
	AUTO_FREE struct block_move *moves = calloc(n_pieces, sizeof(*moves));
	ext2_filsys fs = layout->ext->fs;

	if (!moves)
		return EXT2_ET_NO_MEMORY;
	for (size_t i = 0; i < n_pieces; i++)
		moves[i] = (struct block_move){ pieces[i].offset_bytes / fs->blocksize,
						pieces[i].target_bytes / fs->blocksize,
						pieces[i].length_bytes / fs->blocksize };
	return ext_move_blocks(fs, layout->list->files[pieces->file].inode, moves, n_pieces,
			       layout->rooms->start / fs->blocksize);
}

static errcode_t move_all(const struct layout *layout, struct image_gathering *result)
{
	const struct placement *placement = &layout->placement;
	ext2_filsys fs = layout->ext->fs;
	errcode_t code = 0;

	/* All targets are taken first, so that no tree block is put into one. */
	for (size_t i = 0; i < placement->n_pieces; i++) {
		const struct piece *piece = &placement->pieces[i];

		for (uint64_t at = 0; piece->file != NO_FILE && at < piece->length_bytes;
		     at += fs->blocksize)
			ext2fs_block_alloc_stats2(fs, (piece->target_bytes + at) / fs->blocksize,
						  +1);
	}
	for (size_t i = 0, n; !code && i < placement->n_pieces; i += n) {
		uint32_t file = placement->pieces[i].file;

		n = count_file_pieces(placement, i);
		if (file == NO_FILE)
			continue;
		code = move_file(layout, &placement->pieces[i], n);
		result->n_files += layout->list->files[file].type == FILE_REGULAR;
		result->n_folders += layout->list->files[file].type == FILE_DIRECTORY;
	}
	return code ?: ext2fs_flush(fs);
}

/* A larger file system spends some of its new blocks on inode tables and the like. */
static uint64_t growth_for(uint64_t n_bytes)
{
	return round_up(n_bytes + n_bytes / 8 + MIN_ROOM_BYTES, MIB);
}

static int fit_and_move(struct layout *layout, struct image_gathering *result)
{
	uint64_t wanted_bytes = layout->placement.n_bytes, n_present_runs = 0;
	int r = find_rooms(layout) ?: count_present_runs(layout, &n_present_runs);
	size_t n_rooms;

	if (r < 0)
		return r;
	n_rooms = placement_choose_rooms(layout->rooms, layout->n_rooms, wanted_bytes);
	result->was_gathered = n_present_runs <= MAX(n_rooms, 1);
	result->n_runs = result->was_gathered ? n_present_runs : n_rooms;
	if (!placement_has_few_runs(result->n_runs, wanted_bytes))
		result->missing_bytes = growth_for(wanted_bytes);
	if (result->was_gathered)
		return 0;
	r = placement_fit(&layout->placement, layout->rooms, n_rooms)
		    ?: count_present_runs(layout, &n_present_runs);
	if (r < 0)
		return r;
	result->left_bytes = wanted_bytes - layout->placement.n_bytes;
	if (result->left_bytes > 0)
		result->missing_bytes = MAX(result->missing_bytes, growth_for(result->left_bytes));
	/* The part that fits may be the one that an earlier run moved. */
	if (n_present_runs <= n_rooms) {
		result->n_runs = 0;
		return 0;
	}
	result->moved_bytes = layout->placement.n_bytes;
	return ext_translate(layout->ext, move_all(layout, result));
}

static void add_result(struct image_gathering *total, const struct image_gathering *part)
{
	total->was_gathered =
		part->was_gathered && (total->n_filesystems == 0 || total->was_gathered);
	total->n_filesystems++;
	total->n_files += part->n_files;
	total->n_folders += part->n_folders;
	total->moved_bytes += part->moved_bytes;
	total->n_runs += part->n_runs;
	total->left_bytes += part->left_bytes;
	total->missing_bytes = MAX(total->missing_bytes, part->missing_bytes);
}

int image_gather(void *context, struct ext *ext, const struct list *list, unsigned filesystem,
		 struct fault *fault)
{
	AUTO(layout_done) struct layout layout = { ext, list, .filesystem = filesystem };
	struct image_gathering result = { 0 };
	int r;

	if (ext2fs_has_feature_bigalloc(ext->fs->super))
		return fault_set(fault, -EOPNOTSUPP,
				 "it has the feature bigalloc, whose clusters cannot be split");
	r = ext_translate(ext, ext2fs_read_bitmaps(ext->fs))
		    ?: ext_check_owners(ext) ?: choose_pieces(&layout) ?: fit_and_move(&layout, &result);
	add_result(context, &result);
	if (r == -EUCLEAN)
		return fault_set(fault, r, "it is damaged (%s); check it with e2fsck", ext->cause);
	return r < 0 ? fault_from_errno(fault, r) : 0;
}
