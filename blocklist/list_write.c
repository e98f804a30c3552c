/* Builds a list in memory, and turns it into the bytes of a file. */
#include <stdlib.h>
#include <string.h>

#include "blocklist/list_format.h"

static int add_string(struct list *list, const char *path, uint32_t *ret)
{
	size_t n_bytes = strlen(path) + 1;
	char copy[MAX_PATH_BYTES + 1];

	if (n_bytes > sizeof(copy) || list->strings_bytes + n_bytes > MAX_INPUT_BYTES)
		return -E2BIG;
	/* The path may point into the list's strings, which move when they grow. */
	memcpy(copy, path, n_bytes);
	if (ARRAY_RESERVE(list->strings, list->strings_capacity, list->strings_bytes + n_bytes) < 0)
		return -ENOMEM;
	memcpy(list->strings + list->strings_bytes, copy, n_bytes);
	*ret = list->strings_bytes;
	list->strings_bytes += n_bytes;
	return 0;
}

int list_add_filesystem(struct list *list, const char *mount_point, struct list_filesystem fs)
{
	size_t index = list->n_filesystems, type_bytes = strnlen(fs.type, sizeof(fs.type) - 1);
	int r;

	if (index >= MAX_FILESYSTEMS)
		return -E2BIG;
	if (ARRAY_RESERVE(list->filesystems, list->filesystems_capacity, index + 1) < 0)
		return -ENOMEM;
	r = add_string(list, mount_point, &fs.mount_point);
	if (r < 0)
		return r;
	/* Zero the padding after the type, so that equal lists give equal bytes. */
	memset(fs.type + type_bytes, 0, sizeof(fs.type) - type_bytes);
	list->filesystems[list->n_filesystems++] = fs;
	return index;
}

int list_add_file(struct list *list, const char *path, struct list_file file)
{
	int r;

	if (list->n_files >= MAX_FILES)
		return -E2BIG;
	if (ARRAY_RESERVE(list->files, list->files_capacity, list->n_files + 1) < 0)
		return -ENOMEM;
	r = add_string(list, path, &file.path);
	if (r < 0)
		return r;
	list->files[list->n_files] = file;
	return list->n_files++;
}

int list_add_extent(struct list *list, struct list_extent extent)
{
	if (list->n_extents >= MAX_EXTENTS)
		return -E2BIG;
	if (ARRAY_RESERVE(list->extents, list->extents_capacity, list->n_extents + 1) < 0)
		return -ENOMEM;
	list->extents[list->n_extents] = extent;
	return list->n_extents++;
}

static struct list_header header_of(const struct list *list)
{
	return (struct list_header){
		.version = __cpu_to_le32(LIST_VERSION),
		.n_filesystems = __cpu_to_le32(list->n_filesystems),
		.n_files = __cpu_to_le32(list->n_files),
		.n_extents = __cpu_to_le32(list->n_extents),
		.strings_bytes = __cpu_to_le32(list->strings_bytes),
		.profile_bytes = __cpu_to_le32(list->profile_bytes),
	};
}

void list_mark_sorted(struct list *list)
{
	for (size_t i = 0; i < list->n_filesystems; i++)
		if (i == 0 || (list->filesystems[i].flags & FS_UNBOUND))
			list->filesystems[i].flags |= FS_SORTED;
}

bool list_is_too_large(const struct list *list)
{
	struct list_header header = header_of(list);

	return list_header_sum_bytes(&header) > MAX_INPUT_BYTES ||
	       list->profile_bytes > MAX_INPUT_BYTES;
}

/* Returns where the copy begins. */
static void *append(uint8_t **cursor, const void *section, size_t n_bytes)
{
	void *start = *cursor;

	if (n_bytes > 0)
		memcpy(start, section, n_bytes);
	*cursor += n_bytes;
	return start;
}

int list_serialize(const struct list *list, void **ret, size_t *ret_bytes)
{
	struct list_header header = header_of(list);
	uint64_t n_bytes = list_header_sum_bytes(&header);
	struct list copy = *list;
	uint8_t *bytes, *cursor;

	if (list_is_too_large(list))
		return -EFBIG;
	bytes = cursor = malloc(n_bytes);
	if (!bytes)
		return -ENOMEM;

	memcpy(header.magic, LIST_MAGIC, sizeof(header.magic));
	append(&cursor, &header, sizeof(header));
	copy.filesystems = append(&cursor, list->filesystems,
				  list->n_filesystems * sizeof(*list->filesystems));
	copy.files = append(&cursor, list->files, list->n_files * sizeof(*list->files));
	copy.extents = append(&cursor, list->extents, list->n_extents * sizeof(*list->extents));
	append(&cursor, list->strings, list->strings_bytes);
	append(&cursor, list->profile, list->profile_bytes);
	list_swap_bytes(&copy);
	list_seal(bytes, n_bytes);

	*ret = bytes;
	*ret_bytes = n_bytes;
	return 0;
}

int list_save(const struct list *list, const char *path, unsigned mode)
{
	AUTO_FREE void *bytes = NULL;
	size_t n_bytes;
	int r = list_serialize(list, &bytes, &n_bytes);

	return r < 0 ? r : write_file_atomically(path, bytes, n_bytes, mode);
}
