/* Sets and detects the mark of a half-changed file system in an ext superblock. */
#include "fsmap/disk/ext_mark.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include <ext2fs/ext2fs.h>

#define INCOMPAT_HALF_CHANGED 0x80000000U
#define TEXT_PREFIX "bootwarm-undo:"

_Static_assert(sizeof(struct ext2_super_block) == EXT_SUPER_BYTES, "on-disk size changed");
_Static_assert(sizeof(TEXT_PREFIX) + 2 * (size_t)EXT_TAG_BYTES <=
		       sizeof(((struct ext2_super_block *)NULL)->s_last_mounted),
	       "the tag must fit its field");

void ext_mark(void *superblock, const unsigned char tag[EXT_TAG_BYTES])
{
	struct ext2_super_block super;
	char *text = (char *)super.s_last_mounted;

	memcpy(&super, superblock, sizeof(super));
	super.s_state &= ~htole16(EXT2_VALID_FS);
	super.s_feature_incompat |= htole32(INCOMPAT_HALF_CHANGED);
	text = stpcpy(text, TEXT_PREFIX);
	for (size_t i = 0; i < EXT_TAG_BYTES; i++)
		text += snprintf(text, 3, "%02x", tag[i]);
	/* Keep the checksum valid, or e2fsck would use an unmarked backup superblock. */
	if (le32toh(super.s_feature_ro_compat) & EXT4_FEATURE_RO_COMPAT_METADATA_CSUM)
		super.s_checksum =
			htole32(ext2fs_crc32c_le(~0U, (unsigned char *)&super,
						 offsetof(struct ext2_super_block, s_checksum)));
	memcpy(superblock, &super, sizeof(super));
}

bool ext_is_marked(const void *superblock)
{
	struct ext2_super_block super;

	memcpy(&super, superblock, sizeof(super));
	return (le32toh(super.s_feature_incompat) & INCOMPAT_HALF_CHANGED) &&
	       memcmp(super.s_last_mounted, TEXT_PREFIX, strlen(TEXT_PREFIX)) == 0;
}
