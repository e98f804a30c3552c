/* The export verb: a list's profile, or its files in the order that mksquashfs should pack them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/output.h"

/* mksquashfs packs the highest first, and gives 0 to the files that are not named. */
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

/* The path is relative to the source tree: an absolute one would be sought on the build host. */
static void print_sort_line(FILE *stream, const char *path, uint64_t priority)
{
	/* A line cannot hold the first, and the second would stand for the folder. */
	if (strchr(path, '\n') || strcmp(strrchr(path, '/'), "/*") == 0)
		return log_note("warning: a sort file cannot name %s", ESCAPED(path));
	for (const char *at = path + 1; *at; at++)
		fprintf(stream, "%s%c", strchr(" \t\r\v\f\\#", *at) ? "\\" : "", *at);
	fprintf(stream, " %u\n", (unsigned)priority);
}

static int format_sort_file(const struct list *list, char **ret, size_t *ret_bytes)
{
	AUTO_FREE struct used_file *files = calloc(list->n_files + 1, sizeof(*files));
	FILE *stream = files ? open_memstream(ret, ret_bytes) : NULL;
	size_t n_used;

	if (!stream)
		return log_out_of_memory();
	n_used = order_by_use(list, files);
	for (size_t i = 0; i < n_used; i++)
		print_sort_line(stream, list_file_path(list, files[i].file),
				TOP_PRIORITY - i * TOP_PRIORITY / MAX(n_used, TOP_PRIORITY));
	return ferror(stream) | fclose(stream) ? log_out_of_memory() : 0;
}

int verb_export(const struct options *options)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	AUTO(output_done) struct output output = NO_OUTPUT;
	const struct list *list = &chosen.list;
	AUTO_FREE char *sort_file = NULL;
	size_t n_bytes = 0;
	int r = output_open(&output, options->output, options->root);

	if (r < 0)
		return r;
	/* mksquashfs has no escape for control characters, so names stand as they are. */
	if (options->sort && isatty(output.stream_fd))
		return log_error(-EINVAL,
				 "a sort file is not safe for a terminal; give --output a file");
	r = chosen_list_load(&chosen, options, LIST_WHOLE, LOAD_UNLOCKED);
	if (r >= 0)
		r = output_refuse_chosen(&output, &chosen);
	if (r >= 0)
		r = output_refuse_listed(&output, &chosen);
	if (r < 0)
		return r;
	if (!options->sort)
		return output_write(&output, list->profile, list->profile_bytes,
				    output_readers_of(&chosen));
	r = format_sort_file(list, &sort_file, &n_bytes);
	return r < 0 ? r : output_write(&output, sort_file, n_bytes, output_readers_of(&chosen));
}
