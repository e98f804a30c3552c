/* The diff verb: what one profile or list reads more or less of than another. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/gates.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/model_options.h"
#include "cli/operand.h"
#include "simulate/diff/diff.h"

#define MILLION 1e6

static const char *const kind_names[N_CHANGE_KINDS] = { "added", "removed", "changed" };

struct comparison {
	struct simulation_parameters parameters;
	struct diff_side old, new;
	struct diff diff;
};

static void comparison_done(struct comparison *comparison)
{
	diff_done(&comparison->diff);
	diff_side_done(&comparison->old);
	diff_side_done(&comparison->new);
}

/* A profile's folders are left out, so only two lists tell how the metadata has grown. */
static bool knows_metadata(const struct comparison *comparison)
{
	return comparison->old.is_list && comparison->new.is_list;
}

static int64_t metadata_growth_bytes(const struct comparison *comparison)
{
	return (int64_t)(comparison->new.metadata_bytes - comparison->old.metadata_bytes);
}

static void add_signed(json_object *object, const char *key, bool known, int64_t number)
{
	json_object_object_add(object, key, known ? json_object_new_int64(number) : NULL);
}

static void add_growth(json_object *item, const struct growth *growth, bool known)
{
	add_signed(item, "growth_bytes", known, growth->n_bytes);
	json_add_decimal(item, "growth_ms", known, (double)growth->disk_nsec / MILLION);
}

static void fill_file(json_object *item, const struct diff *diff, enum change_kind kind,
		      size_t index)
{
	const struct changed_file *file = &diff->files[diff->of_kind[kind][index]];

	json_add_path(item, "path", file->growth.path);
	json_add_path(item, "old_path", file->old_path);
	json_add_number_or_null(item, "old_bytes", !file->old.is_unsized, file->old.data_bytes);
	json_add_number_or_null(item, "new_bytes", !file->new.is_unsized, file->new.data_bytes);
	add_growth(item, &file->growth, change_is_known(file));
}

static void fill_added(json_object *item, const void *diff, size_t index)
{
	fill_file(item, diff, CHANGE_ADDED, index);
}

static void fill_removed(json_object *item, const void *diff, size_t index)
{
	fill_file(item, diff, CHANGE_REMOVED, index);
}

static void fill_changed(json_object *item, const void *diff, size_t index)
{
	fill_file(item, diff, CHANGE_CHANGED, index);
}

static void fill_folder(json_object *item, const void *diff, size_t index)
{
	const struct changed_folder *folder = &((const struct diff *)diff)->folders[index];

	json_add_path(item, "path", folder->growth.path);
	json_add_number(item, "files", folder->n_files);
	add_growth(item, &folder->growth, true);
}

static void add_side(json_object *object, const struct diff_side *side, bool has_metadata)
{
	json_add_path(object, "path", side->name);
	json_add_text(object, "kind", side->is_list ? "list" : "profile");
	json_add_number(object, "files", side->files.n_rows);
	json_add_number(object, "unknown_sizes", side->n_unsized);
	json_add_number(object, "assumed_sizes", side->n_borrowed);
	json_add_number(object, "data_bytes", side->data_bytes);
	json_add_number_or_null(object, "metadata_bytes", has_metadata, side->metadata_bytes);
	json_add_decimal(object, "disk_ms", true, (double)side->replayed_nsec / MILLION);
	json_add_bool(object, "has_addresses", side->has_addresses);
}

static int print_json(const struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	const struct json_long_array arrays[] = {
		{ kind_names[CHANGE_ADDED], diff->n_of_kind[CHANGE_ADDED], fill_added },
		{ kind_names[CHANGE_REMOVED], diff->n_of_kind[CHANGE_REMOVED], fill_removed },
		{ kind_names[CHANGE_CHANGED], diff->n_of_kind[CHANGE_CHANGED], fill_changed },
		{ "folders", diff->n_folders, fill_folder },
	};
	AUTO_JSON json_object *head = json_object_new_object();
	bool has_metadata = knows_metadata(comparison);

	if (!head)
		return log_out_of_memory();
	add_signed(head, "growth_bytes", true, diff->growth_bytes);
	add_signed(head, "metadata_growth_bytes", has_metadata, metadata_growth_bytes(comparison));
	json_add_text(head, "model", comparison->parameters.model.name);
	add_side(json_add_object(head, "old"), &comparison->old, has_metadata);
	add_side(json_add_object(head, "new"), &comparison->new, has_metadata);
	return json_print_with_arrays(head, arrays, N_ELEMENTS(arrays), diff);
}

struct cell {
	char text[SIZE_TEXT_BYTES + 1];
};

static struct cell more_bytes(int64_t n_bytes)
{
	const char *sign = n_bytes < 0 ? "-" : n_bytes > 0 ? "+" : "";
	struct cell cell;

	snprintf(cell.text, sizeof(cell.text), "%s%s", sign, SIZE_TEXT(llabs(n_bytes)));
	return cell;
}

static void print_growth(const struct growth *growth, bool known)
{
	if (known)
		printf("%11s %+9.1f ms", more_bytes(growth->n_bytes).text,
		       (double)growth->disk_nsec / MILLION);
	else
		printf("%11s %12s", "?", "?");
}

static void print_tables(const struct diff *diff)
{
	printf("%11s %12s  %-7s  %s\n", "GROWTH", "DISK_TIME", "CHANGE", "PATH");
	for (const struct changed_file *file = diff->files; file < diff->files + diff->n_files;
	     file++) {
		print_growth(&file->growth, change_is_known(file));
		printf("  %-7s  %s", kind_names[file->kind], ESCAPED(file->growth.path));
		if (file->old_path)
			printf(" (was %s)", ESCAPED(file->old_path));
		putchar('\n');
	}
	printf("\n%11s %12s  %7s  %s\n", "GROWTH", "DISK_TIME", "FILES", "FOLDER");
	for (size_t i = 0; i < diff->n_folders; i++) {
		print_growth(&diff->folders[i].growth, true);
		printf("  %7zu  %s\n", diff->folders[i].n_files,
		       ESCAPED(diff->folders[i].growth.path));
	}
	putchar('\n');
}

static void print_sizes(const char *label, int64_t growth_bytes, uint64_t old_bytes,
			uint64_t new_bytes)
{
	printf("%-11s %s, from %s to %s\n", label, more_bytes(growth_bytes).text,
	       SIZE_TEXT(old_bytes), SIZE_TEXT(new_bytes));
}

static void print_text(const struct comparison *comparison)
{
	const struct diff_side *old = &comparison->old, *new = &comparison->new;
	const struct diff *diff = &comparison->diff;
	double old_s = (double)old->replayed_nsec / MILLION / 1000;
	double new_s = (double)new->replayed_nsec / MILLION / 1000;

	if (diff->n_files > 0)
		print_tables(diff);
	printf("Files:      %zu added, %zu removed, %zu changed\n", diff->n_of_kind[CHANGE_ADDED],
	       diff->n_of_kind[CHANGE_REMOVED], diff->n_of_kind[CHANGE_CHANGED]);
	if (diff->n_unknown > 0)
		printf("Data:       %s, and %zu change%s of unknown size\n",
		       more_bytes(diff->growth_bytes).text, diff->n_unknown,
		       plural(diff->n_unknown));
	else
		print_sizes("Data:", diff->growth_bytes, old->data_bytes, new->data_bytes);
	if (knows_metadata(comparison) && old->metadata_bytes + new->metadata_bytes > 0)
		print_sizes("Metadata:", metadata_growth_bytes(comparison), old->metadata_bytes,
			    new->metadata_bytes);
	printf("Disk time:  %+.3f s, from %.3f s to %.3f s, for a replay on a simulated %s\n",
	       new_s - old_s, old_s, new_s, comparison->parameters.model.name);
	if (!old->has_addresses || !new->has_addresses)
		puts("For lack of addresses, places on the disk are made up.");
	if (old->n_unsized + new->n_unsized > 0)
		puts("Whole files of unknown size are left out of the sums; to count them, compare "
		     "two lists.");
	if (old->n_borrowed + new->n_borrowed > 0)
		puts("Whole files with a size on one side only are taken to be unchanged; to check "
		     "them, compare two lists.");
}

static int check_growth(const struct diff *diff, uint64_t max_bytes)
{
	bool is_over = diff->growth_bytes > (int64_t)max_bytes;
	size_t n_in_doubt = is_over ? diff->n_unknown : diff->n_unbounded;

	if (is_over && !diff->may_have_shrunk)
		return log_error(
			VERB_FAILED_GATE,
			"the data has grown by %s (%" PRId64 " bytes), and --max-growth allows %s",
			SIZE_TEXT(diff->growth_bytes), diff->growth_bytes, SIZE_TEXT(max_bytes));
	if (n_in_doubt > 0)
		return log_error(-ENODATA,
				 "cannot check --max-growth, since the size of %zu whole file%s is "
				 "unknown; build a list from each profile, and compare those",
				 n_in_doubt, plural(n_in_doubt));
	return 0;
}

static int load_side(struct diff_side *side, const char *word)
{
	AUTO(operand_done) struct operand operand = { 0 };
	struct fault fault;

	return operand_read(word, &operand)
		       ?: log_fault(diff_side_parse(side, operand.name, operand.bytes,
						    operand.n_bytes, &fault),
				    &fault);
}

int verb_diff(const struct options *options)
{
	AUTO(comparison_done) struct comparison comparison = { 0 };
	struct diff_side *old = &comparison.old, *new = &comparison.new;
	uint64_t max_bytes = 0;
	struct fault fault;
	int r = model_from_options(&options->model, &comparison.parameters);

	if (r == 0 && options->max_growth)
		r = parse_max_growth(options->max_growth, &max_bytes);
	if (r != 0)
		return r;
	if (strcmp(options->operands[0], "-") == 0 && strcmp(options->operands[1], "-") == 0)
		return log_error(VERB_BAD_USAGE, "only one of OLD and NEW can be standard input");
	r = load_side(old, options->operands[0]) ?: load_side(new, options->operands[1]);
	if (r == 0)
		r = log_fault(diff_sides_measure(old, new, &comparison.parameters, &fault), &fault);
	if (r < 0)
		return r;
	if (diff_compare(old, new, &comparison.parameters.model, &comparison.diff) < 0)
		return log_out_of_memory();
	if (options->json)
		r = print_json(&comparison);
	else
		print_text(&comparison);
	/* In a log, the verdict belongs after the tables. */
	fflush(stdout);
	return r < 0 || !options->max_growth ? r : check_growth(&comparison.diff, max_bytes);
}
