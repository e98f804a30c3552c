/* The build verb: from profiles to a block list. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "blocklist/list_format.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "fsmap/fsmap.h"

#define MAX_SKIP_WARNINGS 10
#define LINE_PREFIX "line "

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

static int read_profiles(struct profile *profile, const struct options *options)
{
	int r;

	for (size_t i = 0; i < options->n_operands; i++) {
		r = read_profile(profile, options->operands[i], options->output);
		if (r < 0)
			return r;
	}
	if (profile->n_entries == 0)
		return log_error(-ENODATA,
				 "the profile is empty; give it one absolute path a line");
	r = profile_normalize(profile);
	if (r < 0)
		return log_error(r, "cannot merge the profiles: %s",
				 r == -E2BIG ? "they hold too many ranges" : error_text(r));
	return 0;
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

static int map_profile(const struct options *options, const struct profile *profile,
		       struct list *list, size_t *n_skipped)
{
	const struct fsmap_listener listener = { warn_skipped, show_progress, n_skipped };
	const char *source = options->image ?: options->root ?: "/";
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault fault;
	int r;

	r = options->image ? fsmap_open_image(source, options->partition, &map, &fault)
			   : fsmap_open_root(source, &map, &fault);
	if (r >= 0)
		r = fsmap_build_list(map, profile, &listener, list, &fault);
	progress_end();
	if (r < 0)
		return log_error(r, "cannot map %s: %s", ESCAPED(source), fault.text);

	if (*n_skipped > MAX_SKIP_WARNINGS)
		log_note("warning: skipped %zu more", *n_skipped - MAX_SKIP_WARNINGS);
	if (*n_skipped >= profile->n_entries || list->n_extents == 0)
		return log_error(-ENODATA,
				 "nothing in the profile can be mapped in %s, so no list is "
				 "written; its paths must be absolute as seen from there",
				 ESCAPED(source));
	r = options->embed ? fsmap_embed_list(map, profile, list, &fault) : 0;
	if (r < 0)
		return log_error(r, "cannot put the list into %s: %s", ESCAPED(source), fault.text);
	return 0;
}

static int print_summary(const struct options *options, const struct list *list, size_t n_skipped)
{
	const struct list_totals totals = totals_of_list(list);
	AUTO_JSON json_object *object = NULL;

	if (!options->json) {
		printf("Wrote %s: ", ESCAPED(options->output));
		totals_print(&totals);
		if (n_skipped > 0)
			printf("; %zu path%s skipped", n_skipped, plural(n_skipped));
		puts(".");
		return 0;
	}
	object = json_object_new_object();
	json_add_path(object, "path", options->output);
	totals_add_json(object, &totals);
	json_add_number(object, "skipped_paths", n_skipped);
	return json_print(object);
}

int verb_build(const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(list_done) struct list list = { 0 };
	size_t n_skipped = 0;
	struct stat image;
	bool live;
	int r = 0;

	if (strcmp(options->output, "-") == 0)
		return log_error(-EINVAL, "a list cannot go to standard output; name a file");
	if (options->image && stat(options->image, &image) == 0)
		r = refuse_overwriting(options->output, &image, "the image");
	if (r == 0)
		r = read_profiles(&profile, options);
	if (r == 0)
		r = map_profile(options, &profile, &list, &n_skipped);
	if (r < 0)
		return r;

	/* A live system's list names its users' files. */
	live = !options->image && list.n_filesystems > 0 &&
	       !(list.filesystems[0].flags & FS_UNBOUND);
	r = list_save(&list, options->output, live ? 0600 : mode_less_umask(0644));
	if (r == -EFBIG)
		return log_error(r, "the list would be larger than %s; shorten the profile",
				 SIZE_TEXT(MAX_INPUT_BYTES));
	if (r < 0)
		return log_write_error(r, options->output);
	return print_summary(options, &list, n_skipped);
}
