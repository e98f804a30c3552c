/* The predict verb: a profile from ELF headers alone. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "cli/lists.h"
#include "cli/message.h"
#include "record/predict.h"

#define MAX_SKIP_WARNINGS 20

static void tell_skipped(void *context, const char *name, const char *needed_by, const char *cause)
{
	size_t *n_warnings = context;

	if (!needed_by)
		log_note("cannot predict %s: %s", ESCAPED(name), cause);
	else if (++*n_warnings <= MAX_SKIP_WARNINGS)
		log_note("warning: skipped %s, which %s needs: %s", ESCAPED(name),
			 ESCAPED(needed_by), cause);
}

/* Returns how many programs were skipped. */
static int predict(const struct options *options, const struct root *root, struct profile *ret)
{
	size_t n_warnings = 0;
	const struct predict_options how = { .running = root->running,
					     .skipped = tell_skipped,
					     .context = &n_warnings };
	const char *source = options->image ?: root->folder;
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault fault;
	int r = options->image ? fsmap_open_image(source, options->partition, &map, &fault)
			       : fsmap_open_tree(source, &map, &fault);

	if (r >= 0)
		r = predict_profile(map, options->operands, options->n_operands, &how, ret, &fault);
	if (n_warnings > MAX_SKIP_WARNINGS)
		log_note("warning: skipped %zu more", n_warnings - MAX_SKIP_WARNINGS);
	return r < 0 ? log_error(r, "cannot predict from %s: %s", ESCAPED(source), fault.text) : r;
}

/* A slip such as "-o PROGRAM" must not cost the program. */
static bool is_input(const struct options *options, const struct root *root,
		     const struct profile *profile)
{
	struct stat output, input;

	if (stat(options->output, &output) < 0)
		return false;
	if (options->image)
		return path_is_file(options->image, &output);
	for (size_t i = 0; i < profile->n_entries; i++) {
		AUTO_CLOSE int fd = root_open_path(root, profile->entries[i].path, O_PATH);

		if (fd >= 0 && fstat(fd, &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return true;
	}
	return false;
}

static int write_profile(const struct options *options, const struct root *root,
			 const struct profile *profile)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;
	int r = profile_format(profile, &text, &n_bytes);

	if (r < 0)
		return log_error(r, "cannot print the profile: %s", error_text(r));
	if (strcmp(options->output ?: "-", "-") == 0) {
		fwrite(text, 1, n_bytes, stdout);
		return 0;
	}
	if (is_input(options, root, profile))
		return log_error(-EINVAL, "%s is one of the inputs; give --output another name",
				 ESCAPED(options->output));
	r = write_file_atomically(options->output, text, n_bytes, mode_less_umask(0644));
	return r < 0 ? log_write_error(r, options->output) : 0;
}

int verb_predict(const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int n_skipped, r = options->image ? 0 : root_open(options->root, &root);

	if (r < 0)
		return r;
	n_skipped = predict(options, &root, &profile);
	if (n_skipped < 0)
		return n_skipped;
	if ((size_t)n_skipped < options->n_operands)
		r = write_profile(options, &root, &profile);
	return n_skipped > 0 ? -ENOEXEC : r;
}
