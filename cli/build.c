/* The build verb: from profiles to a block list. */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "blocklist/list_format.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "fsmap/fsmap.h"

#define MAX_SKIP_WARNINGS 10
#define LINE_PREFIX "line "

struct outcome {
	struct list list;
	size_t n_skipped;
	int partition_number;
};

static void outcome_done(struct outcome *outcome)
{
	list_done(&outcome->list);
}

/* Before any work, since --embed changes the image before the list is saved. */
static int check_output(const char *output)
{
	AUTO_FREE char *folder = strdup(output);
	struct stat status;

	if (!folder)
		return log_out_of_memory();
	if (strcmp(output, "-") == 0)
		return log_error(-EINVAL, "a list cannot go to standard output; name a file");
	if (stat(output, &status) == 0 && !S_ISREG(status.st_mode))
		return log_write_error(S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST, output);
	return euidaccess(dirname(folder), W_OK | X_OK) < 0 ? log_write_error(-errno, output) : 0;
}

static int refuse_too_large(void)
{
	return log_error(-EFBIG, "the list would be larger than %s; shorten the profile",
			 SIZE_TEXT(MAX_INPUT_BYTES));
}

static int refuse_overwriting(const char *output, const struct stat *input, const char *what)
{
	if (!path_is_file(output, input))
		return 0;
	return log_error(-EINVAL, "%s is %s; give --output another name", ESCAPED(output), what);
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

static int read_profile(struct profile *profile, const char *operand, const char *output)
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
	r = refuse_overwriting(output, &status, "one of the profiles");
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

static int read_profiles(struct profile *profile, const struct options *options)
{
	for (size_t i = 0; i < options->n_operands; i++) {
		int r = 0;

		/* A fleet's profiles name the same paths, which must not count once for each. */
		if (profile->n_entries > MAX_FILES / 4 || profile->n_ranges > MAX_EXTENTS / 4)
			r = merge(profile);
		if (r >= 0)
			r = read_profile(profile, options->operands[i], options->output);
		if (r < 0)
			return r;
	}
	if (profile->n_entries == 0)
		return log_error(-ENODATA,
				 "the profile is empty; give it one absolute path a line");
	return merge(profile);
}

static void warn_skipped(void *context, const char *path, const char *cause)
{
	size_t *n_skipped = context;

	if (++*n_skipped <= MAX_SKIP_WARNINGS)
		log_note("warning: skipped %s: %s", ESCAPED(path), cause);
}

static void show_progress(void *context, size_t n_done, size_t n_total)
{
	(void)context;
	progress_show("Mapping", n_done, n_total);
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

static int map_profile(const struct options *options, const struct profile *profile,
		       struct outcome *outcome)
{
	const struct fsmap_listener listener = { warn_skipped, show_progress, &outcome->n_skipped };
	const char *source = source_of(options);
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault fault;
	int r = open_source(options, &map, &fault);

	if (r >= 0)
		r = fsmap_build_list(map, profile, &listener, &outcome->list, &fault);
	progress_end();
	if (r == -EFBIG)
		return refuse_too_large();
	if (r < 0)
		return log_error(r, "cannot map %s: %s", ESCAPED(source), fault.text);
	outcome->partition_number = fsmap_partition_number(map);

	if (outcome->n_skipped > MAX_SKIP_WARNINGS)
		log_note("warning: skipped %zu more", outcome->n_skipped - MAX_SKIP_WARNINGS);
	if (outcome->n_skipped >= profile->n_entries || outcome->list.n_extents == 0)
		return refuse_empty_list(options, outcome->partition_number);
	if (options->sorted)
		outcome->list.filesystems->flags |= FS_SORTED;
	r = options->embed ? fsmap_embed_list(map, profile, &outcome->list, &fault) : 0;
	if (r < 0)
		return log_error(r, "cannot put the list into %s: %s", ESCAPED(source), fault.text);
	return 0;
}

static bool is_live(const struct options *options, const struct list *list)
{
	return !options->image && list->n_filesystems > 0 &&
	       !(list->filesystems[0].flags & FS_UNBOUND);
}

static void print_summary(const struct options *options, const struct outcome *outcome)
{
	const struct list_totals totals = totals_of_list(&outcome->list);

	printf("Wrote %s", ESCAPED(options->output));
	if (outcome->partition_number > 0)
		printf(" for partition %d", outcome->partition_number);
	fputs(": ", stdout);
	totals_print(&totals);
	if (outcome->n_skipped > 0)
		printf("; %zu path%s skipped", outcome->n_skipped, plural(outcome->n_skipped));
	puts(".");
	if (is_live(options, &outcome->list) && strcmp(source_of(options), "/") != 0)
		printf("It fits only the file system that is mounted on %s. If that is a source "
		       "tree, give --unbound.\n",
		       ESCAPED(options->root));
}

static int print_json(const struct options *options, const struct outcome *outcome)
{
	const struct list_totals totals = totals_of_list(&outcome->list);
	AUTO_JSON json_object *object = json_object_new_object();

	json_add_path(object, "path", options->output);
	totals_add_json(object, &totals);
	json_add_number(object, "skipped_paths", outcome->n_skipped);
	json_add_number_or_null(object, "partition", outcome->partition_number > 0,
				outcome->partition_number);
	return json_print(object);
}

int verb_build(const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(outcome_done) struct outcome outcome = { 0 };
	struct stat image;
	int r = check_output(options->output);

	if (r == 0 && options->image && stat(options->image, &image) == 0)
		r = refuse_overwriting(options->output, &image, "the image");
	if (r == 0)
		r = read_profiles(&profile, options);
	if (r == 0)
		r = map_profile(options, &profile, &outcome);
	if (r < 0)
		return r;

	/* A live system's list names its users' files. */
	r = list_save(&outcome.list, options->output,
		      is_live(options, &outcome.list) ? 0600 : mode_less_umask(0644));
	if (r == -EFBIG)
		return refuse_too_large();
	if (r < 0)
		return log_write_error(r, options->output);
	if (options->json)
		return print_json(options, &outcome);
	print_summary(options, &outcome);
	return 0;
}
