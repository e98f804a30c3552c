/* Opens a packed image, and gives its format checked ways to read bytes and add names. */
#include "fsmap/packed/packed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int packed_read(struct packed *packed, uint64_t offset_bytes, void *buffer, size_t n_bytes)
{
	if (!region_holds(packed->region, offset_bytes, n_bytes))
		return packed_damaged(packed, "An address lies outside the image");
	if (region_read(packed->region, offset_bytes, buffer, n_bytes) < 0)
		return packed_damaged(packed, "A block cannot be read");
	return 0;
}

int packed_add_name(struct packed *packed, struct table *names, const char *name, size_t name_bytes,
		    struct packed_inode inode)
{
	struct packed_inode *entry;

	if (name_bytes == 0 || memchr(name, '/', name_bytes) || memchr(name, '\0', name_bytes) ||
	    table_find(names, name, name_bytes))
		return packed_damaged(packed, "A directory holds an impossible name");
	if (inode.size_bytes > MAX_OFFSET / 2)
		return packed_damaged(packed, "An inode has an impossible size");
	entry = table_add(names, name, name_bytes, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	*entry = inode;
	return 0;
}

int packed_open(const struct packed_format *format, struct region region, struct packed **ret,
		struct fault *fault)
{
	AUTO(packed_freep) struct packed *packed = calloc(1, sizeof(*packed));
	int r;

	if (!packed)
		return fault_from_errno(fault, -ENOMEM);
	*packed = (struct packed){ .format = format, .region = region };
	r = format->open(packed, fault);
	if (r >= 0 && !S_ISDIR(packed->root.mode))
		r = packed_damaged(packed, "The root is not a directory");
	if (r == -EUCLEAN)
		return fault_set(fault, r, "it is damaged (%s); make it again", packed->cause);
	if (r == -EOPNOTSUPP)
		return fault_set(fault, r, "%s", packed->cause);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(packed);
	return 0;
}

void packed_freep(struct packed **packed)
{
	if (!*packed)
		return;
	if ((*packed)->reader)
		(*packed)->format->close((*packed)->reader);
	free(TAKE_PTR(*packed));
}
