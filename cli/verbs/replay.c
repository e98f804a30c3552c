/* The replay verb: prefetches on a running system. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/lists.h"
#include "cli/message.h"
#include "replay/engine.h"
#include "system/memory.h"

static int show_progress(void *context, const struct replay_result *so_far)
{
	const struct list_totals *listed = context;

	progress_show("Reading", so_far->data_bytes + so_far->metadata_bytes,
		      listed->data_bytes + listed->metadata_bytes);
	return 0;
}

static int print_summary(const char *path, const struct replay_result *result, bool json)
{
	const struct list_totals totals = { .n_files = result->n_files,
					    .data_bytes = result->data_bytes,
					    .metadata_bytes = result->metadata_bytes,
					    .n_batches = result->n_batches };
	AUTO_JSON json_object *object = NULL;

	if (!json) {
		fputs("Prefetched ", stdout);
		totals_print(&totals);
		if (result->n_skipped_files > 0)
			printf("; %" PRIu64 " file%s skipped as gone or unreadable",
			       result->n_skipped_files, plural(result->n_skipped_files));
		if (result->n_stale_files > 0)
			printf("; %" PRIu64 " stale file%s", result->n_stale_files,
			       plural(result->n_stale_files));
		if (result->reason)
			printf("; %s", result->reason);
		puts(".");
		return 0;
	}
	object = json_object_new_object();
	json_add_path(object, "path", path);
	totals_add_json(object, &totals);
	json_add_number(object, "skipped_files", result->n_skipped_files);
	json_add_number(object, "changed_files", result->n_stale_files);
	json_add_text(object, "reason", result->reason);
	return json_print(object);
}

static const char *remedy_for(int error)
{
	if (error == -ESTALE)
		return "; to map it for this one, give the output of 'bootwarm export' to "
		       "'bootwarm build'";
	return error == -EMFILE ? "; raise the limit with 'ulimit -n'" : "";
}

int verb_replay(const struct options *options)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	struct replay_result result;
	struct list_totals listed;
	struct replay_job job;
	struct fault fault;
	int r;

	r = chosen_list_load(&chosen, options, LIST_WITHOUT_PROFILE, LOAD_UNLOCKED);
	if (r < 0)
		return r;
	memory_fit_budget_to_cgroup(&chosen.settings);
	listed = totals_of_list(&chosen.list);
	job = (struct replay_job){ .list = &chosen.list,
				   .root_fd = chosen.root.fd,
				   .settings = &chosen.settings,
				   .progress = show_progress,
				   .context = &listed };
	r = replay_run(&job, &result, &fault);
	progress_end();
	if (r < 0)
		return log_error(r, "cannot replay %s: %s%s", ESCAPED(chosen.path), fault.text,
				 remedy_for(r));
	if (result.lacks_filesystem && !result.reason)
		result.reason = "a listed file system is not mounted";
	r = print_summary(chosen.path, &result, options->json);
	if (r >= 0 && result.n_read_errors > 0)
		return log_error(-EIO, "part of %s was not read: the disk reports read errors",
				 ESCAPED(chosen.path));
	return r;
}
