#include "fsmap/probe.h"

#include <blkid.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECTOR_BYTES 512 /* libblkid's unit, whatever the disk's */

/* Of the Discoverable Partitions Specification. */
static const char *const root_types[] = {
	"44479540-f297-41b2-9af7-d131d5f0458a", /* x86 */
	"4f68bce3-e8cd-4db1-96e7-fbcaf984b709", /* x86-64 */
	"69dad710-2ce4-4e3c-b16c-21a1d49abed3", /* arm */
	"b921b045-1df0-41c3-af44-4c6f280d3fae", /* arm64 */
	"72ec70a6-cf74-40e6-bd49-4bda08e8f224", /* riscv64 */
};

bool type_is_ext(const char *type)
{
	return strcmp(type, "ext2") == 0 || strcmp(type, "ext3") == 0 || strcmp(type, "ext4") == 0;
}

static void probe_freep(blkid_probe *probe)
{
	blkid_free_probe(*probe);
}

static blkid_probe probe_new(struct region region)
{
	AUTO(probe_freep) blkid_probe probe = blkid_new_probe();

	if (!probe ||
	    blkid_probe_set_device(probe, region.fd, region.offset_bytes, region.size_bytes) < 0)
		return NULL;
	/* Newer releases verify checksums, and would not even name a damaged file system. */
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_BADCSUM |
							 BLKID_SUBLKS_UUIDRAW | BLKID_SUBLKS_LABEL);
	return TAKE_PTR(probe);
}

static void copy_value(blkid_probe probe, const char *key, char *buffer, size_t buffer_bytes)
{
	const char *value;

	if (blkid_probe_lookup_value(probe, key, &value, NULL) == 0)
		strncpy(buffer, value, buffer_bytes - 1);
}

void probe_identity(struct region region, struct list_filesystem *identity)
{
	AUTO(probe_freep) blkid_probe probe = probe_new(region);
	char *ext_types[] = { "ext2", "ext3", "ext4", NULL },
	     *own_type[] = { identity->type, NULL };
	const char *value;
	size_t n_bytes;

	if (!probe)
		return;
	if (identity->type[0])
		blkid_probe_filter_superblocks_type(probe, BLKID_FLTR_ONLYIN,
						    type_is_ext(identity->type) ? ext_types
										: own_type);
	if (blkid_do_safeprobe(probe) != 0)
		return;
	copy_value(probe, "TYPE", identity->type, sizeof(identity->type));
	if (blkid_probe_lookup_value(probe, "UUID_RAW", &value, &n_bytes) == 0)
		memcpy(identity->uuid, value, MIN(n_bytes, sizeof(identity->uuid)));
}

static void probe_contents(struct partition *partition)
{
	AUTO(probe_freep) blkid_probe probe = probe_new(partition->region);

	if (!probe || blkid_do_safeprobe(probe) != 0)
		return;
	copy_value(probe, "TYPE", partition->type, sizeof(partition->type));
	copy_value(probe, "LABEL", partition->label, sizeof(partition->label));
}

static void read_partition(struct region disk, blkid_partition entry, struct partition *ret)
{
	uint64_t start =
		MIN((uint64_t)blkid_partition_get_start(entry) * SECTOR_BYTES, disk.size_bytes);
	uint64_t size_bytes = (uint64_t)blkid_partition_get_size(entry) * SECTOR_BYTES;
	const char *type = blkid_partition_get_type_string(entry) ?: "";

	*ret = (struct partition){
		.region = { disk.fd, start, MIN(size_bytes, disk.size_bytes - start) },
		.number = blkid_partition_get_partno(entry),
		.past_end = size_bytes > disk.size_bytes - start,
	};
	snprintf(ret->name, sizeof(ret->name), "%s", blkid_partition_get_name(entry) ?: "");
	snprintf(ret->uuid, sizeof(ret->uuid), "%s", blkid_partition_get_uuid(entry) ?: "");
	for (size_t i = 0; i < N_ELEMENTS(root_types); i++)
		ret->marked_as_root |= strcasecmp(type, root_types[i]) == 0;
	if (ret->region.size_bytes > 0 && !blkid_partition_is_extended(entry))
		probe_contents(ret);
}

static int read_table(struct region disk, unsigned sector_bytes, struct partition **ret)
{
	AUTO(probe_freep) blkid_probe probe = probe_new(disk);
	blkid_partlist entries;
	int n;

	if (!probe || (sector_bytes && blkid_probe_set_sectorsize(probe, sector_bytes) < 0))
		return 0;
	entries = blkid_probe_get_partitions(probe);
	n = entries ? blkid_partlist_numof_partitions(entries) : 0;
	if (n <= 0)
		return 0;
	*ret = calloc(n, sizeof(**ret));
	if (!*ret)
		return -ENOMEM;
	for (int i = 0; i < n; i++)
		read_partition(disk, blkid_partlist_get_partition(entries, i), &(*ret)[i]);
	return n;
}

static bool has_only_protective_mbr(struct region disk)
{
	AUTO(probe_freep) blkid_probe probe = probe_new(disk);
	char type[8] = "";

	if (probe && blkid_probe_enable_partitions(probe, true) == 0 &&
	    blkid_do_fullprobe(probe) == 0)
		copy_value(probe, "PTTYPE", type, sizeof(type));
	return strcmp(type, "PMBR") == 0;
}

int probe_partitions(struct region disk, struct partition **ret)
{
	/* A file has no sector size, and images for UFS flash are laid out for 4 KiB. */
	int n = read_table(disk, 0, ret) ?: read_table(disk, 4096, ret);

	return n == 0 && has_only_protective_mbr(disk) ? -EUCLEAN : n;
}
