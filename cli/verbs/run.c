/* The run verb, and the part of its prefetch that needs the full program's libraries. */
#include "cli/run_command.h"
#include "cli/verbs/refresh_background.h"
#include "predict/program_list.h"
#include "replay/engine.h"
#include "system/memory.h"

static void replay_predicted(char *program)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(list_done) struct list list = { 0 };
	struct replay_result result;
	struct settings settings;
	struct replay_job job = { .list = &list, .settings = &settings };
	struct fault fault;

	if (root_open(NULL, &root, &fault) < 0)
		return;
	job.root_fd = root.fd;
	root_settings(&root, &settings, &fault);
	memory_fit_budget_to_cgroup(&settings);
	if (predict_program_list(program, &settings, &list, &fault) >= 0)
		replay_run(&job, &result, NULL);
}

/* Runs in the detached process, whose output nobody reads, so failures are ignored. */
static int finish(struct run_remainder rest)
{
	if (*rest.program)
		replay_predicted(rest.program);
	if (*rest.stale_name) {
		refresh_lower_priority();
		refresh_named_list(rest.stale_name);
	}
	return 0;
}

int verb_run(const struct options *options)
{
	return finish(run_command(options->name, options->operands));
}

/* The small program's detached process executes this, with the fields of struct run_remainder. */
int verb_finish_run(const struct options *options)
{
	if (options->n_operands != 2)
		return VERB_BAD_USAGE;
	return finish((struct run_remainder){ options->operands[0], options->operands[1] });
}
