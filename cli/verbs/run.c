/* The run verb, and the internal verb with which the small program hands over the rest of it. */
#include "upkeep/run.h"

#include "cli/message.h"
#include "cli/options.h"

int verb_run(const struct options *options)
{
	run_finish(run_command(options->name, options->operands, &stderr_sink), &stderr_sink);
	return 0;
}

int verb_finish_run(const struct options *options)
{
	char **words = options->operands;

	if (options->n_operands != 2)
		return VERB_BAD_USAGE;
	run_finish((struct run_remainder){ words[0], words[1] }, &stderr_sink);
	return 0;
}
