/* Orders a list's files by first use, and writes them for mksquashfs or for tar. */
#include "blocklist/sort_file.h"

#include <stdio.h>
#include <stdlib.h>

#include "blocklist/escape.h"

/* mksquashfs packs the highest priority first, and gives 0 to files that are not named. */
#define TOP_PRIORITY UINT64_C(32767)

struct used_file {
	uint32_t file, first_use_ms;
	bool has_data;
};

static int compare_use(const void *a, const void *b)
{
	const struct used_file *left = a, *right = b;

	return COMPARE(right->has_data, left->has_data)
		       ?: COMPARE(left->first_use_ms, right->first_use_ms)
				  ?: COMPARE(left->file, right->file);
}

/* The root and /usr come from one source tree, even if they are packed apart. */
static bool is_from_tree(const struct list *list, unsigned filesystem)
{
	return filesystem == 0 ||
	       strcmp(list->strings + list->filesystems[filesystem].mount_point, "/usr") == 0;
}

/* Returns how many of the tree's files have data, and puts those first. */
static size_t order_by_use(const struct list *list, struct used_file *files)
{
	size_t n_used = 0;

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		struct used_file *file = &files[extent->file];

		if (extent->kind != EXTENT_DATA ||
		    !is_from_tree(list, list_extent_filesystem(list, extent)))
			continue;
		n_used += !file->has_data;
		if (!file->has_data || extent->first_use_ms < file->first_use_ms)
			*file = (struct used_file){ extent->file, extent->first_use_ms, true };
	}
	qsort(files, list->n_files, sizeof(*files), compare_use);
	return n_used;
}

/* A newline has no escape, mksquashfs takes "*" for its folder, and tar drops a final blank. */
static bool can_name(enum sort_reader reader, const char *path)
{
	if (strchr(path, '\n'))
		return false;
	return reader == SORT_FOR_TAR ? !strchr(" \t\r\v\f", path[strlen(path) - 1])
				      : strcmp(strrchr(path, '/'), "/*") != 0;
}

static void print_for_mksquashfs(FILE *stream, const char *path, unsigned priority)
{
	/* Skips the first slash: mksquashfs would seek an absolute path on the host. */
	for (const char *at = path + 1; *at; at++)
		fprintf(stream, "%s%c", strchr(" \t\r\v\f\\#", *at) ? "\\" : "", *at);
	fprintf(stream, " %u\n", priority);
}

int sort_file_format(const struct list *list, enum sort_reader reader, const char *folder,
		     const struct message_sink *sink, char **ret, size_t *ret_bytes)
{
	AUTO_FREE struct used_file *files = calloc(list->n_files + 1, sizeof(*files));
	size_t folder_bytes = folder[1] ? strlen(folder) : 0;
	FILE *stream = files ? open_memstream(ret, ret_bytes) : NULL;

	if (!stream)
		return -ENOMEM;
	for (size_t i = 0, n_used = order_by_use(list, files); i < n_used; i++) {
		const char *path = list_file_path(list, files[i].file);

		if (!path_is_under(path, folder) || !path[folder_bytes])
			continue;
		if (!can_name(reader, path))
			sink_send(sink, "warning: a sort file cannot name %s", ESCAPED(path));
		else if (reader == SORT_FOR_TAR)
			fprintf(stream, ".%s\n", path + folder_bytes);
		else
			print_for_mksquashfs(stream, path + folder_bytes,
					     TOP_PRIORITY -
						     i * TOP_PRIORITY / MAX(n_used, TOP_PRIORITY));
	}
	return ferror(stream) | fclose(stream) ? -ENOMEM : 0;
}
