/* Orders a list's files by first use, and writes them in the format of mksquashfs -sort. */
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

/* Returns how many of the root's files have data, and puts those first. */
static size_t order_by_use(const struct list *list, struct used_file *files)
{
	size_t n_used = 0;

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		struct used_file *file = &files[extent->file];

		if (extent->kind != EXTENT_DATA || list_extent_filesystem(list, extent) != 0)
			continue;
		n_used += !file->has_data;
		if (!file->has_data || extent->first_use_ms < file->first_use_ms)
			*file = (struct used_file){ extent->file, extent->first_use_ms, true };
	}
	qsort(files, list->n_files, sizeof(*files), compare_use);
	return n_used;
}

int sort_file_format(const struct list *list, const struct message_sink *sink, char **ret,
		     size_t *ret_bytes)
{
	AUTO_FREE struct used_file *files = calloc(list->n_files + 1, sizeof(*files));
	FILE *stream = files ? open_memstream(ret, ret_bytes) : NULL;

	if (!stream)
		return -ENOMEM;
	for (size_t i = 0, n_used = order_by_use(list, files); i < n_used; i++) {
		const char *path = list_file_path(list, files[i].file);
		unsigned priority = TOP_PRIORITY - i * TOP_PRIORITY / MAX(n_used, TOP_PRIORITY);

		/* A newline has no escape, and mksquashfs takes the name "*" for its folder. */
		if (strchr(path, '\n') || strcmp(strrchr(path, '/'), "/*") == 0) {
			sink_send(sink, "warning: a sort file cannot name %s", ESCAPED(path));
			continue;
		}
		/* Skips the first slash: mksquashfs would seek an absolute path on the host. */
		for (const char *at = path + 1; *at; at++)
			fprintf(stream, "%s%c", strchr(" \t\r\v\f\\#", *at) ? "\\" : "", *at);
		fprintf(stream, " %u\n", priority);
	}
	return ferror(stream) | fclose(stream) ? -ENOMEM : 0;
}
