/* The build verb: from profiles to a block list. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "blocklist/list_format.h"
#include "cli/verbs/build_notes.h"
#include "cli/message.h"
#include "cli/output.h"
#include "fsmap/exclusions.h"

#define LINE_PREFIX "line "

struct outcome {
	struct list list;
	struct build_notes notes;
	struct exclusions exclusions;
	size_t n_excluded;
	int partition_number;
};

static void outcome_done(struct outcome *outcome)
{
	list_done(&outcome->list);
	build_notes_done(&outcome->notes);
	exclusions_done(&outcome->exclusions);
}

static bool holds_list(int fd)
{
	AUTO(list_done) struct list list = { 0 };

	return fd >= 0 && list_read(fd, LIST_WITHOUT_PROFILE, &list, NULL) >= 0;
}

/* Before any work, since --embed changes the image before the list is saved. */
static int open_output(struct output *output, const struct options *options)
{
	int r = output_open(output, options->output, options->root);

	if (r < 0)
		return r;
	if (isatty(output->stream_fd))
		return log_error(-EINVAL,
				 "a list is not safe for a terminal; give --output a file");
	if (options->json && output_shares(output, STDOUT_FILENO))
		return log_error(VERB_BAD_USAGE, "with --json, the list needs a file of its own");
	/* A profile of all that is in a tree also names the list that the last build put there. */
	output->guard.leaves_out = holds_list(output->old_fd);
	return output_refuse_image(output, options->image);
}

static int parse_profile(struct profile *profile, const char *name, const char *text,
			 size_t n_bytes)
{
	struct fault fault = { "" };
	int r = profile_parse(profile, text, n_bytes, &fault);

	if (r >= 0)
		return 0;
	if (strncmp(text, LIST_MAGIC, strlen(LIST_MAGIC)) == 0)
		return log_error(r,
				 "%s is a block list, not a profile; 'bootwarm export' prints the "
				 "profile in it",
				 ESCAPED(name));
	if (strncmp(fault.text, LINE_PREFIX, strlen(LINE_PREFIX)) == 0)
		return log_error(r, "%s:%s", ESCAPED(name), fault.text + strlen(LINE_PREFIX));
	return log_error(r, "%s: %s", ESCAPED(name), *fault.text ? fault.text : error_text(r));
}

static int read_profile(struct profile *profile, const char *operand, const struct output *output)
{
	bool is_stdin = strcmp(operand, "-") == 0;
	const char *name = is_stdin ? "standard input" : operand;
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(operand, O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *text = NULL;
	struct stat status;
	size_t n_bytes;
	int r;

	if (fd < 0 || fstat(fd, &status) < 0)
		return log_errno(-errno, "cannot open %s", ESCAPED(name));
	r = output_refuse_file(output, &status, "one of the profiles");
	if (r < 0)
		return r;
	r = read_whole_fd(fd, MAX_INPUT_BYTES, &text, &n_bytes);
	if (r == -EFBIG)
		return log_error(r, "%s is larger than %s, the limit for a profile", ESCAPED(name),
				 SIZE_TEXT(MAX_INPUT_BYTES));
	if (r < 0)
		return log_errno(r, "cannot read %s", ESCAPED(name));
	return parse_profile(profile, name, text, n_bytes);
}

static int merge(struct profile *profile)
{
	int r = profile_normalize(profile);

	if (r < 0)
		return log_error(r, "cannot merge the profiles: %s",
				 r == -E2BIG ? "they hold too many ranges" : error_text(r));
	return 0;
}

static int read_profiles(struct profile *profile, const struct options *options,
			 const struct output *output)
{
	for (size_t i = 0; i < options->n_operands; i++) {
		int r = 0;

		/* A fleet's profiles name the same paths, which must not count once for each. */
		if (profile->n_entries > MAX_FILES / 4 || profile->n_ranges > MAX_EXTENTS / 4)
			r = merge(profile);
		if (r >= 0)
			r = read_profile(profile, options->operands[i], output);
		if (r < 0)
			return r;
	}
	if (profile->n_entries == 0)
		return log_error(-ENODATA,
				 "the profile is empty; give it one absolute path a line");
	return merge(profile);
}

static const char *source_of(const struct options *options)
{
	return options->image ?: options->root ?: "/";
}

static int open_source(const struct options *options, struct fsmap **ret, struct fault *fault)
{
	if (options->image)
		return fsmap_open_image(options->image, options->partition, ret, fault);
	return (options->unbound ? fsmap_open_tree : fsmap_open_root)(source_of(options), ret,
								      fault);
}

static int refuse_empty_list(const struct options *options, int partition_number)
{
	if (partition_number > 0)
		return log_error(
			-ENODATA,
			"nothing in the profile can be mapped in partition %d of %s, so no "
			"list is written; if the root is another, give --partition",
			partition_number, ESCAPED(options->image));
	return log_error(-ENODATA,
			 "nothing in the profile can be mapped in %s, so no list is written; its "
			 "paths must be absolute as seen from there",
			 ESCAPED(source_of(options)));
}

static bool is_live(const struct options *options, const struct list *list)
{
	return !options->image && list->n_filesystems > 0 &&
	       !(list->filesystems[0].flags & FS_UNBOUND);
}

static int log_map_error(int error, const struct options *options, const struct fault *fault)
{
	return log_error(error, "cannot map %s: %s", ESCAPED(source_of(options)), fault->text);
}

static int leave_out_excluded(const struct options *options, struct fsmap *map,
			      struct profile *profile, struct outcome *outcome)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	size_t n_before = profile->n_entries;
	struct settings settings;
	struct fault fault;
	int r = root_open_or_log(options->root, &root);

	if (r < 0)
		return r;
	root_settings_or_warn(&root, &settings);
	r = exclusions_load(&outcome->exclusions, &settings, map, &fault);
	if (r >= 0)
		r = exclusions_enforce(&outcome->exclusions, profile, &fault);
	if (r < 0)
		return log_map_error(r, options, &fault);
	if (profile->n_entries == 0)
		return log_error(-ENODATA,
				 "the exclude settings of %s cover all of the profile, so no list "
				 "is written",
				 ESCAPED(root.folder));
	outcome->n_excluded = n_before - profile->n_entries;
	if (outcome->n_excluded > 0)
		log_note("left out %zu path%s that the exclude settings cover", outcome->n_excluded,
			 plural(outcome->n_excluded));
	return 0;
}

static int map_profile(const struct options *options, struct profile *profile,
		       struct output *output, struct outcome *outcome)
{
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fsmap_listener listener;
	struct fault fault;
	int r = open_source(options, &map, &fault);

	if (r < 0)
		return log_map_error(r, options, &fault);
	/* The settings are those of a root, and say nothing of an image. */
	r = options->image ? 0 : leave_out_excluded(options, map, profile, outcome);
	if (r >= 0)
		r = build_notes_listen(&outcome->notes, profile, &listener);
	if (r < 0)
		return r;
	fsmap_protect(map, &output->guard);
	r = fsmap_build_list(map, profile, &listener, &outcome->list, &fault);
	progress_end();
	if (r < 0)
		return log_map_error(r, options, &fault);
	r = output_refuse_mapped(output);
	if (r < 0)
		return r;
	outcome->partition_number = fsmap_partition_number(map);

	build_notes_end(&outcome->notes);
	if (outcome->notes.n_skipped >= profile->n_entries)
		return refuse_empty_list(options, outcome->partition_number);
	r = build_notes_judge(&outcome->notes, &outcome->list);
	if (r < 0)
		return r;
	if (options->sorted)
		outcome->list.filesystems->flags |= FS_SORTED;
	r = options->embed ? fsmap_embed_list(map, profile, &outcome->list, &fault) : 0;
	if (r < 0)
		return log_error(r, "cannot put the list into %s: %s", ESCAPED(options->image),
				 fault.text);
	return 0;
}

static void print_summary(FILE *stream, const struct options *options, const struct output *output,
			  const struct outcome *outcome)
{
	const struct list_totals totals = totals_of_list(&outcome->list);
	size_t n_skipped = outcome->notes.n_skipped;

	fprintf(stream, "Wrote %s", ESCAPED(output->path));
	if (outcome->partition_number > 0)
		fprintf(stream, " for partition %d", outcome->partition_number);
	fputs(": ", stream);
	totals_print_to(stream, &totals);
	if (n_skipped > 0)
		fprintf(stream, "; %zu path%s skipped", n_skipped, plural(n_skipped));
	fputs(".\n", stream);
	if (is_live(options, &outcome->list) && strcmp(source_of(options), "/") != 0)
		fprintf(stream,
			"It fits only the file system that is mounted on %s. If that is a source "
			"tree, give --unbound.\n",
			ESCAPED(options->root));
}

static int print_json(const struct options *options, const struct outcome *outcome)
{
	const struct list_totals totals = totals_of_list(&outcome->list);
	AUTO_JSON json_object *object = json_object_new_object();

	json_add_path(object, "path", options->output);
	totals_add_json(object, &totals);
	json_add_number(object, "skipped_paths", outcome->notes.n_skipped);
	json_add_number(object, "excluded_paths", outcome->n_excluded);
	json_add_number_or_null(object, "partition", outcome->partition_number > 0,
				outcome->partition_number);
	return json_print(object);
}

static int write_list(const struct options *options, const struct output *output,
		      const struct list *list)
{
	AUTO_FREE void *bytes = NULL;
	size_t n_bytes;
	int r = list_serialize(list, &bytes, &n_bytes);

	if (r < 0)
		return log_write_error(r, output->path);
	/* A live system's list names its users' files. */
	return output_write(output, bytes, n_bytes,
			    is_live(options, list) ? OUTPUT_FOR_OWNER : OUTPUT_FOR_ANYONE);
}

int verb_build(const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(outcome_done) struct outcome outcome = { 0 };
	AUTO(output_done) struct output output = NO_OUTPUT;
	int r = open_output(&output, options);

	if (r == 0)
		r = read_profiles(&profile, options, &output);
	if (r == 0)
		r = map_profile(options, &profile, &output, &outcome);
	if (r == 0)
		r = write_list(options, &output, &outcome.list);
	if (r != 0)
		return r;
	if (options->json)
		return print_json(options, &outcome);
	if (!output_shares(&output, STDOUT_FILENO))
		print_summary(stdout, options, &output, &outcome);
	else if (!output_shares(&output, STDERR_FILENO))
		print_summary(stderr, options, &output, &outcome);
	return 0;
}
