/* The show verb: what a block list holds. */
#include <inttypes.h>
#include <libsmartcols.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "blocklist/profile.h"
#include "cli/lists.h"
#include "cli/message.h"

#define UUID_TEXT_BYTES 37
/* A table is held in memory until it is printed, so a long one goes out in pieces. */
#define ROWS_AT_A_TIME 10000

/* NULL if the file system has none. */
static const char *format_uuid(char buffer[UUID_TEXT_BYTES], const struct list_filesystem *fs)
{
	static const uint8_t none[FS_UUID_BYTES];
	char *end = buffer;

	for (int i = 0; i < FS_UUID_BYTES; i++)
		end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x",
			       fs->uuid[i]);
	return memcmp(fs->uuid, none, sizeof(none)) == 0 ? NULL : buffer;
}

static bool has_address(const struct list *list, const struct list_extent *extent)
{
	return !(extent->flags & EXTENT_NO_ADDRESS) &&
	       !(list->filesystems[list_extent_filesystem(list, extent)].flags & FS_NO_ADDRESSES);
}

static const char *kind_name(const struct list_extent *extent)
{
	return extent->kind == EXTENT_DATA ? "data" : "metadata";
}

static void fill_filesystem(json_object *item, const void *context, size_t index)
{
	const struct list *list = context;
	const struct list_filesystem *fs = &list->filesystems[index];
	char uuid[UUID_TEXT_BYTES];

	json_add_path(item, "mount_point", list->strings + fs->mount_point);
	json_add_text(item, "type", *fs->type ? fs->type : NULL);
	json_add_text(item, "uuid", format_uuid(uuid, fs));
	json_add_bool(item, "unbound", fs->flags & FS_UNBOUND);
}

static void fill_file(json_object *item, const void *context, size_t index)
{
	const struct list *list = context;
	const struct list_file *file = &list->files[index];
	bool bound = !(list->filesystems[file->filesystem].flags & FS_UNBOUND);

	json_add_path(item, "path", list_file_path(list, index));
	json_add_text(item, "type", file_type_name(file->type));
	json_add_number(item, "filesystem", file->filesystem);
	json_add_number_or_null(item, "inode", bound, file->inode);
	json_add_number_or_null(item, "size", bound || file->size_bytes, file->size_bytes);
	json_add_number_or_null(item, "first_use_ms", file->first_use_ms != TIME_UNKNOWN,
				file->first_use_ms);
	json_add_bool(item, "changed", file->flags & FILE_CHANGED);
	json_add_bool(item, "written", file->flags & FILE_WRITTEN);
}

static void fill_extent(json_object *item, const void *context, size_t index)
{
	const struct list *list = context;
	const struct list_extent *extent = &list->extents[index];
	bool is_data = extent->kind == EXTENT_DATA;

	json_add_text(item, "kind", kind_name(extent));
	json_add_number_or_null(item, "physical", has_address(list, extent),
				extent->physical_bytes);
	json_add_number(item, "length", extent->length_bytes);
	json_add_number(item, "batch", extent->batch);
	json_add_number(item, "filesystem", list_extent_filesystem(list, extent));
	json_add_number_or_null(item, "first_use_ms", extent->first_use_ms != TIME_UNKNOWN,
				extent->first_use_ms);
	json_add_path(item, is_data ? "path" : "serves", list_file_path(list, extent->file));
	if (is_data)
		json_add_number(item, "offset", extent->offset_bytes);
}

static int print_json(const struct list *list)
{
	const struct json_long_array arrays[] = {
		{ "filesystems", list->n_filesystems, fill_filesystem },
		{ "files", list->n_files, fill_file },
		{ "extents", list->n_extents, fill_extent },
	};
	const struct list_totals totals = totals_of_list(list);
	AUTO_JSON json_object *head = json_object_new_object();

	json_add_number(head, "version", LIST_VERSION);
	totals_add_json(json_add_object(head, "totals"), &totals);
	return json_print_with_arrays(head, arrays, N_ELEMENTS(arrays), list);
}

enum column {
	COLUMN_BATCH,
	COLUMN_KIND,
	COLUMN_FILESYSTEM,
	COLUMN_PHYSICAL,
	COLUMN_LENGTH,
	COLUMN_OFFSET,
	COLUMN_FIRST_USE,
	COLUMN_PATH,
	N_COLUMNS,
};

/* The widths keep the pieces of a long table in line with each other. */
static const struct {
	const char *name;
	int width, flags;
} columns[N_COLUMNS] = {
	[COLUMN_BATCH] = { "BATCH", 5, SCOLS_FL_RIGHT },
	[COLUMN_KIND] = { "KIND", 8, 0 },
	[COLUMN_FILESYSTEM] = { "FS", 2, SCOLS_FL_RIGHT },
	[COLUMN_PHYSICAL] = { "PHYSICAL", 13, SCOLS_FL_RIGHT },
	[COLUMN_LENGTH] = { "LENGTH", 10, SCOLS_FL_RIGHT },
	[COLUMN_OFFSET] = { "OFFSET", 10, SCOLS_FL_RIGHT },
	[COLUMN_FIRST_USE] = { "USE_MS", 6, SCOLS_FL_RIGHT },
	[COLUMN_PATH] = { "PATH", 4, 0 },
};

/* libsmartcols heeds a width hint only when it fits a table to a terminal. */
static int set_padded(struct libscols_line *row, enum column column, const char *text)
{
	int width = columns[column].width;
	char padded[32];

	snprintf(padded, sizeof(padded), "%*s",
		 columns[column].flags & SCOLS_FL_RIGHT ? width : -width, text);
	return scols_line_set_data(row, column, padded);
}

static int set_number(struct libscols_line *row, enum column column, bool known, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return set_padded(row, column, known ? text : "-");
}

static int add_row(struct libscols_table *table, const struct list *list,
		   const struct list_extent *extent)
{
	AUTO_FREE char *path = path_escape(list_file_path(list, extent->file));
	const char *kind = kind_name(extent);
	struct libscols_line *row = scols_table_new_line(table, NULL);

	if (!path || !row || set_number(row, COLUMN_BATCH, true, extent->batch) ||
	    set_padded(row, COLUMN_KIND, kind) ||
	    set_number(row, COLUMN_FILESYSTEM, true, list_extent_filesystem(list, extent)) ||
	    set_number(row, COLUMN_PHYSICAL, has_address(list, extent), extent->physical_bytes) ||
	    set_number(row, COLUMN_LENGTH, true, extent->length_bytes) ||
	    set_number(row, COLUMN_OFFSET, extent->kind == EXTENT_DATA, extent->offset_bytes) ||
	    set_number(row, COLUMN_FIRST_USE, extent->first_use_ms != TIME_UNKNOWN,
		       extent->first_use_ms) ||
	    scols_line_set_data(row, COLUMN_PATH, path))
		return -ENOMEM;
	return 0;
}

static void table_freep(struct libscols_table **table)
{
	scols_unref_table(*table);
}

static int print_rows(const struct list *list, size_t first)
{
	AUTO(table_freep) struct libscols_table *table = scols_new_table();

	if (!table)
		return -ENOMEM;
	/* A path is never to be cut to fit a terminal. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noheadings(table, first > 0);
	for (size_t i = 0; i < N_COLUMNS; i++)
		if (!scols_table_new_column(table, columns[i].name, 0, columns[i].flags))
			return -ENOMEM;
	/* Paths are escaped already. With encoding off, libsmartcols 2.38 can hang on UTF-8. */
	if (scols_column_set_safechars(scols_table_get_column(table, COLUMN_PATH), "\\") < 0)
		return -ENOMEM;
	for (size_t i = first; i < MIN(list->n_extents, first + ROWS_AT_A_TIME); i++)
		if (add_row(table, list, &list->extents[i]) < 0)
			return -ENOMEM;
	return scols_print_table(table);
}

static void print_filesystem(const struct list *list, size_t index)
{
	const struct list_filesystem *fs = &list->filesystems[index];
	char uuid[UUID_TEXT_BYTES];

	printf("File system %zu: %s", index, ESCAPED(list->strings + fs->mount_point));
	if (fs->flags & FS_UNBOUND)
		puts(" (unbound: paths with no addresses)");
	else
		printf(" (%s, UUID %s)\n", ESCAPED(fs->type), format_uuid(uuid, fs) ?: "unknown");
}

static int print_text(const struct list *list, const char *path)
{
	const struct list_totals totals = totals_of_list(list);

	/* Names are UTF-8 in all our output. Without this locale the table spells out their bytes.
	 */
	setlocale(LC_CTYPE, "C.UTF-8");
	printf("List:          %s (format version %u)\n", ESCAPED(path), LIST_VERSION);
	for (size_t i = 0; i < list->n_filesystems; i++)
		print_filesystem(list, i);
	fputs("Contents:      ", stdout);
	totals_print(&totals);
	puts("\n");
	for (size_t first = 0; first < list->n_extents && !ferror(stdout); first += ROWS_AT_A_TIME)
		if (print_rows(list, first) < 0)
			return log_out_of_memory();
	return 0;
}

int verb_show(const struct options *options)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	int r = chosen_list_load(&chosen, options, LIST_WHOLE, LOAD_UNLOCKED);

	if (r < 0)
		return r;
	return options->json ? print_json(&chosen.list) : print_text(&chosen.list, chosen.path);
}
