/* The full program, LIBDIR/bootwarm/bootwarm: runs a verb, and gives the exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"
#include "cli/syntax.h"
#include "fsmap/ostree.h"

/* To every verb, an OSTree sysroot stands for the deployment that it boots. A hook never fails. */
static int run_verb(const struct verb *verb, struct options options)
{
	AUTO_FREE char *deployment = NULL;
	struct fault fault;
	int r = options.root && !options.hook
			? ostree_find_default_folder(options.root, false, &deployment, &fault)
			: 0;

	options.root = deployment ?: options.root;
	return log_fault(r, &fault) ?: verb->function(&options);
}

static int dispatch(const struct verb *verb, const struct options *options)
{
	if (options->version)
		puts("bootwarm " VERSION);
	else if (options->help && verb)
		help_print_verb(verb);
	else if (options->help)
		help_print();
	else if (!verb)
		return log_error(VERB_BAD_USAGE, "no verb is given");
	else
		return syntax_check(verb, options) < 0 ? VERB_BAD_USAGE : run_verb(verb, *options);
	return 0;
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	const struct verb *verb = NULL;
	bool is_parsed = syntax_parse(argc, argv, &options, &verb) >= 0;
	int r = is_parsed ? dispatch(verb, &options) : VERB_BAD_USAGE;
	bool failed_earlier = ferror(stdout);

	if (r == VERB_BAD_USAGE)
		fprintf(stderr, "Try 'bootwarm %s%s--help'.\n", verb ? verb->name : "",
			verb ? " " : "");
	if (fflush(stdout) != 0)
		r = log_error(-EIO, "cannot write to standard output: %s", strerror(errno));
	else if (failed_earlier)
		r = log_error(-EIO, "cannot write to standard output: some of it is lost");
	if (r < 0)
		return EXIT_FAILURE;
	return r == VERB_BAD_USAGE || r == VERB_FOUND_STALE ? r : EXIT_SUCCESS;
}
