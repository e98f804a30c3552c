/* Unpacks a cluster of a compressed erofs file. */
#include "fsmap/packed/erofs.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* The format's limits for one cluster. */
#define MAX_STORED_BYTES MIB
#define MAX_UNPACKED_BYTES (12 * MIB)

#define CANNOT_UNPACK "A file cannot be unpacked"

/* A file may need only the start of a cluster that it shares. Each returns whether it got that. */
struct job {
	char *stored, *unpacked;
	size_t stored_bytes, wanted_bytes;
};

/* Loaded on demand, so that the recorder does not read them in every boot. */
static void *load_function(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_NOW);

	return handle ? dlsym(handle, name) : NULL;
}

static int unpack_lz4(struct packed *packed, struct job job)
{
	int (*unpack)(const char *from, char *to, int from_bytes, int wanted_bytes,
		      int room_bytes) = load_function("liblz4.so.1", "LZ4_decompress_safe_partial");

	if (!unpack)
		return packed_unsupported(packed, "Unpacking it needs liblz4" GIVE_SOURCE_TREE);
	return unpack(job.stored, job.unpacked, job.stored_bytes, job.wanted_bytes,
		      job.wanted_bytes) == (int)job.wanted_bytes;
}

static int unpack_zstd(struct packed *packed, struct job job)
{
	size_t (*unpack)(void *to, size_t room_bytes, const void *from, size_t from_bytes) =
		load_function("libzstd.so.1", "ZSTD_decompress");
	size_t n_bytes;

	if (!unpack)
		return packed_unsupported(packed, "Unpacking it needs libzstd" GIVE_SOURCE_TREE);
	/* An error comes as a very large size. */
	n_bytes = unpack(job.unpacked, MAX_UNPACKED_BYTES, job.stored, job.stored_bytes);
	return n_bytes >= job.wanted_bytes && n_bytes <= MAX_UNPACKED_BYTES;
}

static int unpack_deflate(struct job job)
{
	z_stream stream = { .next_in = (Bytef *)job.stored,
			    .avail_in = job.stored_bytes,
			    .next_out = (Bytef *)job.unpacked,
			    .avail_out = job.wanted_bytes };

	if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
		return -ENOMEM;
	inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	return stream.avail_out == 0;
}

/* The first bytes of a rotated cluster lie at its end. */
static int copy_plain(struct job job, size_t n_at_end)
{
	size_t n_first = MIN(n_at_end, job.wanted_bytes);

	if (job.wanted_bytes > job.stored_bytes || n_at_end > job.stored_bytes)
		return false;
	memcpy(job.unpacked, job.stored + job.stored_bytes - n_at_end, n_first);
	memcpy(job.unpacked + n_first, job.stored, job.wanted_bytes - n_first);
	return true;
}

static int decode(struct packed *packed, const struct erofs_cluster *cluster, struct job job)
{
	const struct erofs_reader *reader = packed->reader;

	if (cluster->coding == CODING_NONE)
		return copy_plain(job, 0);
	if (cluster->coding == CODING_ROTATED)
		return copy_plain(job, reader->block_bytes -
					       cluster->run.offset_bytes % reader->block_bytes);
	/* Zeroes come first, so that the compressed bytes end with their last block. */
	while ((cluster->coding != CODING_LZ4 || reader->pads_lz4) && job.stored_bytes > 0 &&
	       !*job.stored)
		job.stored++, job.stored_bytes--;
	if (cluster->coding == CODING_LZ4)
		return unpack_lz4(packed, job);
	if (cluster->coding == CODING_DEFLATE)
		return unpack_deflate(job);
	if (cluster->coding == CODING_ZSTD)
		return unpack_zstd(packed, job);
	return packed_unsupported(packed,
				  "Of erofs's compressions, only LZ4, deflate and zstd can be "
				  "read" GIVE_SOURCE_TREE);
}

int erofs_unpack(struct packed *packed, const struct erofs_cluster *cluster, const char **ret)
{
	struct erofs_reader *reader = packed->reader;
	const struct stored_run *run = &cluster->run;
	AUTO_FREE char *stored = NULL;
	int r;

	*ret = reader->unpacked = reader->unpacked ?: malloc(MAX_UNPACKED_BYTES);
	if (reader->last_cluster == cluster)
		return 0;
	if (run->stored_bytes > MAX_STORED_BYTES || run->length_bytes > MAX_UNPACKED_BYTES)
		return packed_damaged(packed, CANNOT_UNPACK);
	stored = malloc(run->stored_bytes + 1);
	if (!stored || !reader->unpacked)
		return -ENOMEM;
	r = packed_read(packed, run->physical_bytes, stored, run->stored_bytes)
		    ?: decode(packed, cluster,
			      (struct job){ stored, reader->unpacked, run->stored_bytes,
					    run->length_bytes });
	reader->last_cluster = r > 0 ? cluster : NULL;
	return r == 0 ? packed_damaged(packed, CANNOT_UNPACK) : MIN(r, 0);
}
