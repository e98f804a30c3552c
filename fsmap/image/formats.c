/* The table of image formats. A new format needs a row here, and its name in READABLE_TYPES. */
#include "fsmap/image/formats.h"

#include <string.h>

#define GIVE_THE_TREE "give its source tree with --root DIR"
#define GIVE_THE_INSIDE                                                                            \
	"give the file system inside it with --image, or its source tree with --root DIR"

/* A format has its own backend, or is packed, or is unreadable and has a remedy for the user. */
static const struct image_format {
	const char *type; /* as libblkid names it, cut at FS_TYPE_BYTES */
	int (*open_backend)(struct volume *volume, struct fault *fault);
	const struct packed_format *packed;
	const char *name, *remedy;
} formats[] = {
	{ "ext2", .open_backend = ext_backend_open },
	{ "ext3", .open_backend = ext_backend_open },
	{ "ext4", .open_backend = ext_backend_open },
	{ "erofs", .packed = &erofs_format },
	{ "squashfs", .packed = &squashfs_format },
	{ "xfs", .remedy = GIVE_THE_TREE },
	{ "btrfs", .remedy = GIVE_THE_TREE },
	{ "f2fs", .remedy = GIVE_THE_TREE },
	{ "crypto_LUKS", .name = "a LUKS volume", .remedy = GIVE_THE_INSIDE },
	{ "LVM2_member", .name = "an LVM volume", .remedy = GIVE_THE_INSIDE },
	{ "linux_raid_memb", .name = "part of a RAID array", .remedy = GIVE_THE_INSIDE },
}, unknown_format = { .remedy = "give the root's image, or its source tree with --root DIR" };

static const struct image_format *find_format(const char *type)
{
	for (size_t i = 0; i < N_ELEMENTS(formats); i++)
		if (strcmp(formats[i].type, type) == 0)
			return &formats[i];
	return &unknown_format;
}

bool image_type_is_known(const char *type)
{
	return find_format(type) != &unknown_format;
}

bool image_type_is_readable(const char *type)
{
	return !find_format(type)->remedy;
}

int image_open_volume(struct volume *volume, struct fault *fault)
{
	const char *type = volume->identity.type;
	const struct image_format *format;
	int r;

	probe_identity(volume->region, &volume->identity);
	/* libblkid gives no type for a damaged ext superblock. libext2fs can name the damage. */
	format = find_format(*type ? type : "ext4");
	if (format->remedy)
		return fault_set(fault, -EMEDIUMTYPE, "it holds %s, not " READABLE_TYPES "; %s",
				 format->name ?: type, format->remedy);
	r = format->packed ? packed_backend_open(volume, format->packed, fault)
			   : format->open_backend(volume, fault);
	if (r == -EMEDIUMTYPE)
		return fault_set(fault, r,
				 "it holds no " READABLE_TYPES
				 " file system: its first blocks are damaged, or it is not a raw "
				 "image");
	return r;
}
