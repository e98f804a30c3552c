/* The predict verb: prints a profile that is made from ELF headers alone. */
#include "cli/message.h"
#include "cli/output.h"
#include "predict/predict.h"

#define MAX_SKIP_WARNINGS 20

static void log_skipped(void *context, const char *name, const char *needed_by, const char *cause)
{
	size_t *n_warnings = context;

	if (!needed_by)
		log_note("cannot predict %s: %s", ESCAPED(name), cause);
	else if (++*n_warnings <= MAX_SKIP_WARNINGS)
		log_note("warning: skipped %s, which %s needs: %s", ESCAPED(name),
			 ESCAPED(needed_by), cause);
}

/* Returns how many programs were skipped, or a negative errno. */
static int predict(const struct options *options, const struct root *root, struct output *output,
		   struct profile *ret)
{
	size_t n_warnings = 0;
	const struct predict_options predicting = { .running = root->running,
						    .skipped = log_skipped,
						    .context = &n_warnings };
	const char *source = options->image ?: root->folder;
	const struct image_choice image = image_choice_of(options);
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault fault;
	int r = options->image ? fsmap_open_image(&image, &map, &fault)
			       : fsmap_open_tree(source, &map, &fault);

	if (r >= 0) {
		fsmap_protect(map, &output->protected);
		r = predict_profile(map, options->operands, options->n_operands, &predicting, ret,
				    &fault);
	}
	if (n_warnings > MAX_SKIP_WARNINGS)
		log_note("warning: skipped %zu more", n_warnings - MAX_SKIP_WARNINGS);
	return r < 0 ? log_error(r, "cannot predict from %s: %s", ESCAPED(source), fault.text) : r;
}

static int write_profile(const struct output *output, const struct profile *profile)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;
	int r = profile_format(profile, &text, &n_bytes);

	if (r < 0)
		return log_error(r, "cannot print the profile: %s", error_text(r));
	return output_write(output, text, n_bytes, OUTPUT_FOR_ANYONE);
}

int verb_predict(const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(output_done) struct output output = NO_OUTPUT;
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int n_skipped, r = output_open(&output, options->output, options->root);

	if (r >= 0)
		r = options->image ? output_refuse_image(&output, options->image)
				   : root_open_or_log(options->root, &root);
	if (r < 0)
		return r;
	n_skipped = predict(options, &root, &output, &profile);
	if (n_skipped < 0)
		return n_skipped;
	r = output_refuse_mapped(&output);
	if (r >= 0 && (size_t)n_skipped < options->n_operands)
		r = write_profile(&output, &profile);
	return n_skipped > 0 ? -ENOEXEC : r;
}
