/* The show verb: prints what a list holds, as a table or as JSON. */
#include <locale.h>

#include "cli/fields.h"
#include "cli/lists.h"

/* NULL if the file system has none. */
static const char *uuid_of(char buffer[UUID_TEXT_BYTES], const struct list_filesystem *fs)
{
	static const uint8_t none[FS_UUID_BYTES];

	return memcmp(fs->uuid, none, sizeof(none)) == 0 ? NULL : format_uuid(buffer, fs->uuid);
}

static void fill_filesystem(json_object *item, const void *context, size_t index)
{
	const struct list *list = context;
	const struct list_filesystem *fs = &list->filesystems[index];
	char uuid[UUID_TEXT_BYTES];

	json_add_path(item, "mount_point", list->strings + fs->mount_point);
	json_add_text(item, "type", *fs->type ? fs->type : NULL);
	json_add_text(item, "uuid", uuid_of(uuid, fs));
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

static struct row extent_row(const void *context, size_t index)
{
	const struct list *list = context;
	const struct list_extent *extent = &list->extents[index];
	const char *path = list_file_path(list, extent->file);
	bool is_data = extent->kind == EXTENT_DATA;

	return (struct row){ {
		{ "kind", UNIT_TEXT, "KIND", 1, 8, .text = is_data ? "data" : "metadata" },
		{ "physical", UNIT_COUNT, "PHYSICAL", 3, 13, .number = extent->physical_bytes,
		  .unknown = !list_extent_has_address(list, extent) },
		{ "length", UNIT_COUNT, "LENGTH", 4, 10, .number = extent->length_bytes },
		{ "batch", UNIT_COUNT, "BATCH", 0, 5, .number = extent->batch },
		{ "filesystem", UNIT_COUNT, "FS", 2, 2,
		  .number = list_extent_filesystem(list, extent) },
		{ "first_use_ms", UNIT_COUNT, "USE_MS", 6, 6, .number = extent->first_use_ms,
		  .unknown = extent->first_use_ms == TIME_UNKNOWN },
		{ is_data ? "path" : "serves", UNIT_PATH, "PATH", 7, 0, .text = path },
		{ is_data ? "offset" : NULL, UNIT_COUNT, "OFFSET", 5, 10,
		  .number = extent->offset_bytes, .unknown = !is_data },
	} };
}

static void fill_extent(json_object *item, const void *list, size_t index)
{
	row_add_json(item, extent_row(list, index));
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

static void print_filesystem(const struct list *list, size_t index)
{
	const struct list_filesystem *fs = &list->filesystems[index];
	char uuid[UUID_TEXT_BYTES];

	printf("File system %zu: %s", index, ESCAPED(list->strings + fs->mount_point));
	if (fs->flags & FS_UNBOUND)
		puts(" (unbound: paths with no addresses)");
	else
		printf(" (%s, UUID %s)\n", ESCAPED(fs->type), uuid_of(uuid, fs) ?: "unknown");
}

static int print_text(const struct list *list, const char *path)
{
	const struct list_totals totals = totals_of_list(list);

	/* Without a UTF-8 locale, libsmartcols escapes each byte of a non-ASCII name. */
	setlocale(LC_CTYPE, "C.UTF-8");
	printf("List:          %s (format version %u)\n", ESCAPED(path), LIST_VERSION);
	for (size_t i = 0; i < list->n_filesystems; i++)
		print_filesystem(list, i);
	fputs("Contents:      ", stdout);
	totals_print(&totals);
	puts("\n");
	return rows_print(list->n_extents, extent_row, list);
}

int verb_show(const struct options *options)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	int r = refuse_list_with_image(options)
			?: chosen_list_load(&chosen, options, LIST_WHOLE, LOAD_UNLOCKED);

	if (r != 0)
		return r;
	return options->json ? print_json(&chosen.list) : print_text(&chosen.list, chosen.path);
}
