/* Looks for dm-verity and AVB data after a file system, and in the disk's other partitions. */
#include "fsmap/disk/hash_tree.h"

#include <asm/byteorder.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define VERITY_MAGIC "verity\0"
#define SCAN_BYTES (64 * KIB)
#define ERASED_FLASH_BYTE 0xff

#define AVB_FOOTER_MAGIC "AVBf"
#define AVB_FOOTER_BYTES 64

struct verity_superblock {
	char magic[8];
	uint8_t version_and_names[56];
	__le32 data_block_bytes, hash_block_bytes;
	__le64 n_data_blocks;
};

/* Returns the size of the data that a dm-verity superblock here covers, or 0 if there is none. */
static uint64_t hashed_bytes(struct region region, uint64_t at)
{
	struct verity_superblock super;

	if (region_read(region, at, &super, sizeof(super)) < 0 ||
	    memcmp(super.magic, VERITY_MAGIC, sizeof(super.magic)) != 0)
		return 0;
	return __le64_to_cpu(super.n_data_blocks) * __le32_to_cpu(super.data_block_bytes);
}

static bool has_avb_footer(struct region region)
{
	char magic[sizeof(AVB_FOOTER_MAGIC)] = "";

	return region_read(region, region.size_bytes - AVB_FOOTER_BYTES, magic,
			   strlen(AVB_FOOTER_MAGIC)) == 0 &&
	       strcmp(magic, AVB_FOOTER_MAGIC) == 0;
}

/* Images are padded with zeroes, or with 0xff for flash. */
static size_t count_padding(const uint8_t *bytes, size_t n_bytes)
{
	bool is_uniform = memcmp(bytes, bytes + 1, n_bytes - 1) == 0;
	size_t n = 0;

	while (n < n_bytes && (bytes[n] == 0 || bytes[n] == ERASED_FLASH_BYTE))
		n = is_uniform ? n_bytes : n + 1;
	return n;
}

/* Moves *at past padding. Returns 1 if data follows, and 0 at the region's end. */
static int find_data(struct region region, uint64_t *at)
{
	uint8_t bytes[SCAN_BYTES];

	while ((*at = region_skip_hole(region, *at)) < region.size_bytes) {
		size_t n_bytes = MIN(sizeof(bytes), region.size_bytes - *at), n_padding;
		int r = region_read(region, *at, bytes, n_bytes);

		if (r < 0)
			return r;
		n_padding = count_padding(bytes, n_bytes);
		*at += n_padding;
		if (n_padding < n_bytes)
			return 1;
	}
	return 0;
}

/* True if the hash partition's GPT type fits the region's role, or fits no other partition. */
static bool gpt_type_covers(const struct partition *hashes, struct region region,
			    const struct partition *partitions, int n)
{
	enum partition_role own_role = ROLE_UNKNOWN;
	bool role_is_taken = false;

	if (hashes->holds_hashes_of == ROLE_UNKNOWN)
		return false;
	for (int i = 0; i < n; i++) {
		if (partitions[i].region.offset_bytes == region.offset_bytes)
			own_role = partitions[i].holds;
		role_is_taken |= partitions[i].holds == hashes->holds_hashes_of;
	}
	return own_role == hashes->holds_hashes_of || (own_role == ROLE_UNKNOWN && !role_is_taken);
}

/* Gaps also hold boot loaders and the backup GPT, so only a dm-verity superblock counts there. */
static int gap_has_tree(struct region before, uint64_t disk_bytes,
			const struct partition *partitions, int n)
{
	uint64_t start = before.offset_bytes + before.size_bytes, end = disk_bytes, at = 0;
	struct region gap;
	int r;

	for (int i = 0; i < n; i++)
		if (partitions[i].region.offset_bytes >= start)
			end = MIN(end, partitions[i].region.offset_bytes);
	if (start >= end)
		return 0;
	gap = (struct region){ before.fd, start, end - start };
	r = find_data(gap, &at);
	return r > 0 ? hashed_bytes(gap, at) > 0 : r;
}

/* A hash partition does not name its data partition, so match by size or else by GPT type. */
static int has_tree_elsewhere(struct region region, uint64_t used_bytes)
{
	off_t disk_bytes = lseek(region.fd, 0, SEEK_END);
	AUTO_FREE struct partition *partitions = NULL;
	int n = 0, r = 0;

	if (region.offset_bytes > 0 && disk_bytes > 0)
		n = probe_partitions((struct region){ region.fd, 0, disk_bytes }, &partitions);
	for (int i = 0; r == 0 && i < n; i++) {
		uint64_t n_bytes = hashed_bytes(partitions[i].region, 0), at = 0;

		if (n_bytes > 0)
			r = n_bytes >= used_bytes && n_bytes <= region.size_bytes;
		else if (gpt_type_covers(&partitions[i], region, partitions, n))
			r = find_data(partitions[i].region, &at);
	}
	if (r == 0 && n > 0)
		r = gap_has_tree(region, disk_bytes, partitions, n);
	return n < 0 ? n : r;
}

static int refuse_tree(const char *where, struct fault *fault)
{
	return fault_set(fault, -EROFS,
			 "the dm-verity hash tree %s would no longer match; change the file system "
			 "before it is hashed",
			 where);
}

int hash_tree_rule_out(struct region region, uint64_t used_bytes, struct fault *fault)
{
	uint64_t at = used_bytes;
	int r = find_data(region, &at);

	if (r > 0 && (hashed_bytes(region, at) > 0 || has_avb_footer(region)))
		return refuse_tree("after its file system", fault);
	if (r > 0)
		return fault_set(
			fault, -EROFS,
			"data follows its file system, at byte %" PRIu64
			", and may be a hash tree or signature that would no longer match; "
			"append that afterwards, or zero it if it is only left over",
			region.offset_bytes + at);
	r = r ?: has_tree_elsewhere(region, used_bytes);
	if (r > 0)
		return refuse_tree("in another partition, or right after this one,", fault);
	return r < 0 ? fault_from_errno(fault, r) : 0;
}
