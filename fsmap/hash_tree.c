#include "fsmap/hash_tree.h"

#include <asm/byteorder.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VERITY_MAGIC "verity\0"
#define VERITY_ALIGNMENT_BYTES 512
/* Image builders pad a file system a little before they append to it. */
#define MAX_PADDING_BYTES (4 * MIB)

#define AVB_FOOTER_MAGIC "AVBf"
#define AVB_FOOTER_BYTES 64

struct verity_superblock {
	char magic[8];
	uint8_t version_and_names[56];
	__le32 data_block_bytes, hash_block_bytes;
	__le64 n_data_blocks;
};

static bool read_within(struct region region, uint64_t at, void *buffer, size_t n_bytes)
{
	return at <= region.size_bytes && n_bytes <= region.size_bytes - at &&
	       pread(region.fd, buffer, n_bytes, region.offset_bytes + at) == (ssize_t)n_bytes;
}

/* 0 if no tree starts here. */
static uint64_t hashed_bytes(struct region region, uint64_t at)
{
	struct verity_superblock super;

	if (!read_within(region, at, &super, sizeof(super)) ||
	    memcmp(super.magic, VERITY_MAGIC, sizeof(super.magic)) != 0)
		return 0;
	return __le64_to_cpu(super.n_data_blocks) * __le32_to_cpu(super.data_block_bytes);
}

static bool is_appended(struct region region, uint64_t used_bytes)
{
	uint64_t end = MIN(region.size_bytes, used_bytes + MAX_PADDING_BYTES);
	char magic[sizeof(AVB_FOOTER_MAGIC)] = "";

	for (uint64_t at = used_bytes; at < end; at += VERITY_ALIGNMENT_BYTES)
		if (hashed_bytes(region, at) > 0)
			return true;
	return region.size_bytes >= used_bytes + AVB_FOOTER_BYTES &&
	       read_within(region, region.size_bytes - AVB_FOOTER_BYTES, magic,
			   strlen(AVB_FOOTER_MAGIC)) &&
	       strcmp(magic, AVB_FOOTER_MAGIC) == 0;
}

/* A hash partition does not name its data, so only the size tells whose it is. */
static bool has_own_partition(struct region region, uint64_t used_bytes)
{
	off_t disk_bytes = lseek(region.fd, 0, SEEK_END);
	AUTO_FREE struct partition *partitions = NULL;
	int n = 0;

	if (region.offset_bytes > 0 && disk_bytes > 0)
		n = probe_partitions((struct region){ region.fd, 0, disk_bytes }, &partitions);
	for (int i = 0; i < n; i++) {
		uint64_t n_bytes = hashed_bytes(partitions[i].region, 0);

		if (n_bytes >= used_bytes && n_bytes <= region.size_bytes)
			return true;
	}
	return false;
}

const char *hash_tree_find(struct region region, uint64_t used_bytes)
{
	if (is_appended(region, used_bytes))
		return "after its file system";
	return has_own_partition(region, used_bytes) ? "in another partition" : NULL;
}
