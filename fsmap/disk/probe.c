/* Reads file system identities and partition tables with libblkid. */
#include "fsmap/disk/probe.h"

#include <blkid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECTOR_BYTES 512 /* libblkid's unit, whatever the disk's */

/* From the Discoverable Partitions Specification, for x86, x86-64, arm, arm64 and riscv64. */
static const struct {
	enum partition_role holds, holds_hashes_of;
	const char *types[5];
} gpt_types[] = {
	{ .holds = ROLE_ROOT,
	  .types = { "44479540-f297-41b2-9af7-d131d5f0458a", "4f68bce3-e8cd-4db1-96e7-fbcaf984b709",
		     "69dad710-2ce4-4e3c-b16c-21a1d49abed3", "b921b045-1df0-41c3-af44-4c6f280d3fae",
		     "72ec70a6-cf74-40e6-bd49-4bda08e8f224" } },
	{ .holds = ROLE_USR,
	  .types = { "75250d76-8cc6-458e-bd66-bd47cc81a812", "8484680c-9521-48c6-9c11-b0720656f69e",
		     "7d0359a3-02b3-4f0a-865c-654403e70625", "b0e01050-ee5f-4390-949a-9101b17104e9",
		     "beaec34b-8442-439b-a40b-984381ed097d" } },
	{ .holds_hashes_of = ROLE_ROOT,
	  .types = { "d13c5d3b-b5d1-422a-b29f-9454fdc89d76", "2c7357ed-ebd2-46d9-aec1-23d437ec2bf5",
		     "7386cdf2-203c-47a9-a498-f2ecce45a2d6", "df3300ce-d69f-4c92-978c-9bfb0f38d820",
		     "b6ed5582-440b-4209-b8da-5ff7c419ea3d" } },
	{ .holds_hashes_of = ROLE_USR,
	  .types = { "8f461b0d-14ee-4e81-9aa9-049b6fb97abd", "77ff5f63-e7b6-4633-acf4-1565b864c0e6",
		     "c215d751-7bcd-4649-be90-6627490a4c05", "6e11a4e7-fbca-4ded-b9e9-e1a512bb664e",
		     "8f1056be-9b05-47c4-81d6-be53128e5b54" } },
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
	/* Without BADCSUM, newer libblkid would not identify a damaged file system. */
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

static void read_role(const char *type, struct partition *partition)
{
	for (size_t i = 0; i < N_ELEMENTS(gpt_types); i++)
		for (size_t j = 0; j < N_ELEMENTS(gpt_types[i].types); j++)
			if (strcasecmp(type, gpt_types[i].types[j]) == 0) {
				partition->holds = gpt_types[i].holds;
				partition->holds_hashes_of = gpt_types[i].holds_hashes_of;
			}
}

static void read_partition(struct region disk, blkid_partition entry, struct partition *ret)
{
	uint64_t start =
		MIN((uint64_t)blkid_partition_get_start(entry) * SECTOR_BYTES, disk.size_bytes);
	uint64_t size_bytes = (uint64_t)blkid_partition_get_size(entry) * SECTOR_BYTES;

	*ret = (struct partition){
		.region = { disk.fd, start, MIN(size_bytes, disk.size_bytes - start) },
		.number = blkid_partition_get_partno(entry),
		.past_end = size_bytes > disk.size_bytes - start,
	};
	snprintf(ret->name, sizeof(ret->name), "%s", blkid_partition_get_name(entry) ?: "");
	snprintf(ret->uuid, sizeof(ret->uuid), "%s", blkid_partition_get_uuid(entry) ?: "");
	read_role(blkid_partition_get_type_string(entry) ?: "", ret);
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
