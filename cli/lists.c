/* Loads the list that the options name, and prints a list's totals. */
#include "cli/lists.h"

#include <inttypes.h>

#include "cli/message.h"
#include "system/boot_decision.h"
#include "upkeep/embedded.h"

struct list_choice list_choice_of(const struct options *options)
{
	return (struct list_choice){ .root = options->root,
				     .path = options->n_operands > 0 ? options->operands[0] : NULL,
				     .name = options->name,
				     .warnings = &stderr_sink,
				     .image = image_choice_of(options) };
}

struct image_choice image_choice_of(const struct options *options)
{
	return (struct image_choice){ options->image, options->partition, options->usr };
}

const char *list_name_for_command(const struct options *options)
{
	return options->name ?: basename(options->operands[0]);
}

int chosen_list_load(struct chosen_list *chosen, const struct options *options, enum list_part part,
		     enum list_lock lock)
{
	const struct list_choice choice = list_choice_of(options);
	struct fault fault;

	return log_fault(store_load_or_embedded(chosen, &choice, part, lock, &fault), &fault);
}

int refuse_list_with_image(const struct options *options)
{
	if (options->image && options->n_operands > 0)
		return log_error(VERB_BAD_USAGE, "give --image or a LIST, not both");
	return 0;
}

const char *file_type_name(enum file_type type)
{
	static const char *const names[] = {
		[FILE_REGULAR] = "regular",
		[FILE_DIRECTORY] = "directory",
		[FILE_SYMLINK] = "symlink",
		[FILE_SPECIAL] = "special",
	};

	return names[type];
}

void totals_add_json(json_object *object, const struct list_totals *totals)
{
	const struct list_totals values = totals ? *totals : (struct list_totals){ 0 };

	json_add_number_or_null(object, "files", totals, values.n_files);
	json_add_number_or_null(object, "data_bytes", totals, values.data_bytes);
	json_add_number_or_null(object, "metadata_bytes", totals, values.metadata_bytes);
	json_add_number_or_null(object, "batches", totals, values.n_batches);
}

void totals_print_to(FILE *stream, const struct list_totals *totals)
{
	uint64_t n_read = totals_files_read(*totals);

	fprintf(stream, "%" PRIu64 " file%s", n_read, plural(n_read));
	if (totals->n_looked_up > 0)
		fprintf(stream, " (and %" PRIu64 " only looked up)", totals->n_looked_up);
	fprintf(stream, ", %s (%s of data, %s of metadata) in %" PRIu64 " batch%s",
		SIZE_TEXT(totals->data_bytes + totals->metadata_bytes),
		SIZE_TEXT(totals->data_bytes), SIZE_TEXT(totals->metadata_bytes), totals->n_batches,
		totals->n_batches == 1 ? "" : "es");
}

void totals_print(const struct list_totals *totals)
{
	totals_print_to(stdout, totals);
}

int log_write_result(int result, const char *path)
{
	struct fault fault;

	return log_fault(describe_write(result, path, &stderr_sink, &fault), &fault);
}

int root_open_or_log(const char *folder, struct root *ret)
{
	struct fault fault;

	return log_fault(root_open(folder, ret, &fault), &fault);
}

void root_settings_or_warn(const struct root *root, struct settings *ret)
{
	struct fault fault;

	if (root_settings(root, ret, &fault) < 0)
		log_note("warning: %s", fault.text);
}

void print_next_recording(const struct root *root, const struct settings *settings)
{
	struct fault why_not;

	if (boot_would_record(root->fd, settings, &why_not))
		puts("The next boot will be recorded.");
	else
		printf("The next boot will not be recorded: %s.\n", PRINTABLE(why_not.text));
}

int source_open_or_log(const struct options *options, struct fsmap **ret)
{
	const char *source = options->image ?: options->root ?: "/";
	const struct image_choice image = image_choice_of(options);
	struct fault fault;
	int r = options->image ? fsmap_open_image(&image, ret, &fault)
			       : fsmap_open_tree(source, ret, &fault);

	return r < 0 ? log_error(r, "cannot read %s: %s", ESCAPED(source), fault.text) : 0;
}
