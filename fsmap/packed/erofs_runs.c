/* Finds where an erofs file is stored, in each of its layouts. */
#include "fsmap/packed/erofs.h"

#include "base/range.h"

/* A part of one file that is wanted for another, as a fragment is, or for itself. */
struct window {
	struct byte_range range;
	uint64_t offset_bytes; /* of its start, in the file that it is wanted for */
	struct stored_runs *runs;
};

static int add_in_window(const struct window *window, struct stored_run run)
{
	uint64_t start = MAX(run.offset_bytes, window->range.start);
	uint64_t end = MIN(run.offset_bytes + run.length_bytes, window->range.end);

	if (start >= end)
		return 0;
	if (!run.is_unit)
		run.physical_bytes += start - run.offset_bytes;
	run.offset_bytes = window->offset_bytes + (start - window->range.start);
	run.length_bytes = end - start;
	return stored_runs_add(window->runs, run);
}

static int add_blocks(const struct erofs_reader *reader, const struct window *window,
		      uint64_t offset_bytes, uint64_t length_bytes, uint64_t block)
{
	if (block == EROFS_HOLE)
		return 0;
	return add_in_window(window,
			     (struct stored_run){ offset_bytes, length_bytes,
						  .physical_bytes = block * reader->block_bytes });
}

static int add_uncompressed(struct packed *packed, const struct erofs_inode *inode,
			    const struct window *window)
{
	const struct erofs_reader *reader = packed->reader;
	uint64_t size_bytes = inode->common.size_bytes,
		 chunk_bytes = erofs_chunk_bytes(reader, inode);
	uint64_t tail_start = round_down(size_bytes - 1, reader->block_bytes), block = EROFS_HOLE;
	int r = 0;

	if (inode->layout == LAYOUT_PLAIN)
		return add_blocks(reader, window, 0, size_bytes, inode->first_block);
	if (inode->layout == LAYOUT_INLINE_TAIL)
		return add_blocks(reader, window, 0, tail_start, inode->first_block)
			       ?: add_in_window(window, (struct stored_run){
								tail_start, size_bytes - tail_start,
								inode->tail_offset_bytes,
								size_bytes - tail_start, true });
	for (uint64_t i = window->range.start / chunk_bytes;
	     r >= 0 && i * chunk_bytes < window->range.end; i++)
		r = erofs_find_chunk(packed, inode, i, &block)
			    ?: add_blocks(reader, window, i * chunk_bytes, chunk_bytes, block);
	return r;
}

static int add_file(struct packed *packed, const struct erofs_inode *inode, struct window window)
{
	const struct erofs_clusters *clusters;
	int r;

	if (!erofs_is_compressed(inode))
		return add_uncompressed(packed, inode, &window);
	r = erofs_find_clusters(packed, inode, &clusters);
	for (uint64_t at = window.range.start; r >= 0 && at < window.range.end;) {
		const struct erofs_cluster *cluster = erofs_cluster_at(clusters, at);
		const struct stored_run *run = &cluster->run;
		const struct window fragment = { { run->physical_bytes,
						   run->physical_bytes + run->length_bytes },
						 run->offset_bytes,
						 window.runs };
		struct erofs_inode holder;

		if (cluster->coding == CODING_FRAGMENT)
			r = erofs_find_fragments(packed, cluster, &holder)
				    ?: add_file(packed, &holder, fragment);
		else
			r = add_in_window(&window, *run);
		at = run->offset_bytes + run->length_bytes;
	}
	return r;
}

int erofs_find_runs(struct packed *packed, const struct packed_inode *file,
		    struct stored_runs *runs)
{
	struct erofs_inode inode;

	return erofs_read_inode(packed, file->id, &inode)
		       ?: add_file(packed, &inode,
				   (struct window){ { 0, file->size_bytes }, 0, runs });
}
