/* Plays a list as it is, and as it would be with the placer's pieces in one run. */
#include "simulate/gathering.h"

#include <stdlib.h>
#include <unistd.h>

#include "blocklist/plan.h"
#include "gather/placement.h"
#include "gather/system_files.h"

/* The kernel chooses the place, so take one that is just past all that is listed. */
static uint64_t guess_place(const struct list *list)
{
	uint64_t end_bytes = 0;

	for (const struct list_extent *extent = list->extents;
	     extent < list->extents + list->n_extents; extent++)
		if (list_extent_filesystem(list, extent) == 0)
			end_bytes = MAX(end_bytes, extent->physical_bytes + extent->length_bytes);
	return round_up(end_bytes, MIB);
}

/* The tree blocks of a file that is split lie near the blocks that stay. */
static int add_tree_blocks(struct list *list, struct list_extent data, uint32_t n_blocks)
{
	struct list_extent block = { .physical_bytes = data.physical_bytes,
				     .length_bytes = n_blocks * PAGE_BYTES,
				     .file = data.file,
				     .first_use_ms = data.first_use_ms,
				     .kind = EXTENT_METADATA };

	int r = list_add_extent(list, block);

	return MIN(r, 0);
}

struct moved_file {
	const struct piece *pieces;
	uint32_t n_missing_tree_blocks;
};

static int move_extents(struct list *list, const struct placement *placement)
{
	AUTO_FREE struct moved_file *files = calloc(list->n_files + 1, sizeof(*files));
	size_t n_extents = list->n_extents;
	int r = 0;

	if (!files)
		return -ENOMEM;
	for (size_t i = placement->n_pieces; i-- > 0;) {
		struct moved_file *file = &files[placement->pieces[i].file];

		file->pieces = &placement->pieces[i];
		file->n_missing_tree_blocks = file->pieces->n_tree_blocks;
	}
	for (size_t i = 0; r == 0 && i < n_extents; i++) {
		struct list_extent old = list->extents[i];
		struct moved_file *file = &files[old.file];
		const struct piece *piece = file->pieces;

		if (!piece || old.kind != EXTENT_DATA || !list_extent_has_address(list, &old))
			continue;
		while (piece->offset_bytes + piece->length_bytes <= old.offset_bytes)
			piece++;
		list->extents[i].physical_bytes =
			piece->target_bytes + old.offset_bytes - piece->offset_bytes;
		if (file->n_missing_tree_blocks > 0)
			r = add_tree_blocks(list, old, TAKE(file->n_missing_tree_blocks, 0));
	}
	return r;
}

static int move_system_files(struct list *list, uint64_t read_ahead_bytes,
			     struct gathering_estimate *estimate)
{
	const struct byte_range room = { guess_place(list), MAX_OFFSET };
	const struct placement_disk disk = { getpagesize(), read_ahead_bytes };
	AUTO_FREE bool *may_move = system_files_of(list);
	AUTO(placement_done) struct placement placement = { 0 };
	int r = may_move ? placement_choose(list, may_move, disk, &placement) : -ENOMEM;

	estimate->n_files = placement.n_files;
	estimate->n_bytes = placement.n_bytes;
	return r ?: placement_fit(&placement, &room, 1) ?: move_extents(list, &placement);
}

static void free_extents(struct list *list)
{
	free(list->extents);
}

int gathering_estimate(const struct list *list, const struct simulation_parameters *parameters,
		       struct gathering_estimate *ret)
{
	/* A copy that owns only its extents. */
	AUTO(free_extents) struct list moved = *list;
	int r;

	*ret = (struct gathering_estimate){ 0 };
	moved.extents_capacity = list->n_extents + 1;
	moved.extents = calloc(moved.extents_capacity, sizeof(*moved.extents));
	if (!moved.extents)
		return -ENOMEM;
	for (size_t i = 0; i < list->n_extents; i++)
		moved.extents[i] = list->extents[i];
	r = move_system_files(&moved, parameters->read_ahead_bytes, ret) ?: plan_list(&moved);
	if (r < 0)
		return r;
	return simulation_time_replay(list, parameters, &ret->before_nsec)
		       ?: simulation_time_replay(&moved, parameters, &ret->after_nsec);
}

double gathering_gain(const struct gathering_estimate *estimate)
{
	return estimate->before_nsec
		       ? MAX(0, 1 - (double)estimate->after_nsec / (double)estimate->before_nsec)
		       : 0;
}
