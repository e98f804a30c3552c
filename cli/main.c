/* The full program, LIBDIR/bootwarm/bootwarm: runs a verb, and gives the exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"
#include "cli/syntax.h"

static int usage_failure(const struct verb *verb)
{
	fprintf(stderr, "Try 'bootwarm %s%s--help'.\n", verb ? verb->name : "", verb ? " " : "");
	return VERB_BAD_USAGE;
}

static int dispatch(int argc, char **argv)
{
	AUTO_FREE char **operands = calloc(argc + 1, sizeof(*operands));
	struct options options = { .operands = operands };
	const struct verb *verb;
	int r = 0;

	if (!operands)
		return log_out_of_memory();
	if (syntax_parse(argc, argv, &options, &verb) < 0)
		return usage_failure(NULL);

	if (options.version)
		puts("bootwarm " VERSION);
	else if (options.help && verb)
		help_print_verb(verb);
	else if (options.help)
		help_print();
	else if (!verb)
		r = log_error(VERB_BAD_USAGE, "no verb is given");
	else
		r = syntax_check(verb, &options) < 0 ? VERB_BAD_USAGE : verb->function(&options);
	return r == VERB_BAD_USAGE ? usage_failure(verb) : r;
}

int main(int argc, char **argv)
{
	int r = dispatch(argc, argv);
	bool failed_earlier = ferror(stdout);

	if (fflush(stdout) != 0)
		r = log_error(-EIO, "cannot write to standard output: %s", strerror(errno));
	else if (failed_earlier)
		r = log_error(-EIO, "cannot write to standard output: some of it is lost");
	if (r < 0)
		return EXIT_FAILURE;
	return r == VERB_BAD_USAGE || r == VERB_FOUND_STALE ? r : EXIT_SUCCESS;
}
