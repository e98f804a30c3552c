#include "cli/verbs/record_command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/message.h"
#include "upkeep/named.h"
#include "system/caller.h"
#include "record/command_trace.h"
#include "base/syscalls.h"

/* A warm start gives events far faster than a boot does. */
#define DRAIN_INTERVAL_MS 20

struct recording {
	const struct settings *settings;
	const struct passwd *owner; /* NULL for this process's user */
	const char *name;
	struct command command;
	struct command_trace trace;
	struct page_log log;
	struct record_result result;
	struct profile profile;
};

static void recording_done(struct recording *recording)
{
	command_trace_done(&recording->trace);
	command_done(&recording->command);
	page_log_done(&recording->log);
	profile_done(&recording->profile);
}

/* Only tracing needs root. The command and the list are those of whoever asked. */
static int find_owner(const struct options *options, const struct passwd **ret)
{
	struct caller caller;
	struct fault fault;
	int r;

	if (options->user) {
		*ret = getpwnam(options->user);
		return *ret ? 0
			    : log_error(-ENOENT, "there is no user '%s'", ESCAPED(options->user));
	}
	r = caller_find(caller_login_uid(), &caller, &fault);
	if (r < 0)
		return log_error(r, "cannot tell whose command this is: %s; give --user",
				 fault.text);
	if (caller.source == CALLER_UNKNOWN)
		log_note("the command runs as root; for another user, give --user");
	else if (caller.source == CALLER_LOGIN && caller.user)
		log_note("the command runs as %s, who logged in; for another user, give --user",
			 ESCAPED(caller.user->pw_name));
	*ret = caller.user;
	return 0;
}

static int collect(struct recording *recording)
{
	struct command *command = &recording->command;
	uint64_t end_ms = sys_uptime_ms() + recording->settings->deadline_s * UINT64_C(1000);

	while (command_attend(command, DRAIN_INTERVAL_MS) && !command->abandoned &&
	       sys_uptime_ms() < end_ms) {
		trace_reader_drain(&recording->trace.reader, &recording->log);
		/* A launcher may leave the real program behind, but so may a command its daemon. */
		if (command->ended)
			end_ms = MIN(end_ms, sys_uptime_ms() + recording->settings->settle_s *
								       UINT64_C(1000));
	}
	if (trace_reader_finish(&recording->trace.reader, &recording->log) < 0)
		return log_out_of_memory();
	recording->result.n_lost_events = recording->trace.reader.n_lost_events;
	command_trace_done(&recording->trace);
	return 0;
}

static int name_pages(struct recording *recording)
{
	AUTO_FREE char *home = realpath(recording->owner ? recording->owner->pw_dir : getenv("HOME") ?: "/root", NULL);
	char folder[PATH_MAX];
	struct fault fault;
	int r;

	snprintf(folder, sizeof(folder), "%s" NAMED_FOLDER, home ?: "");
	r = record_name_pages(&recording->log, recording->settings, folder, &recording->profile,
			      NULL, &recording->result, &fault);
	return r < 0 ? log_error(r, "nothing was recorded: %s", fault.text) : 0;
}

static int save_as_owner(const struct recording *recording)
{
	const struct record_result *result = &recording->result;
	struct list_totals totals;
	char path[PATH_MAX];

	if ((recording->owner && become_user(recording->owner) < 0) ||
	    named_save(recording->name, &recording->profile, &totals) < 0 ||
	    named_find(recording->name, path) < 0)
		return EXIT_FAILURE;
	/* Standard output is the command's. */
	log_note("recorded %" PRIu64 " file%s with %s of data in %s", totals.n_files,
		 plural(totals.n_files), SIZE_TEXT(totals.data_bytes), ESCAPED(path));
	if (recording->log.largest_mapped_folio_bytes > recording->log.fault_around_bytes)
		log_note("some files were cached in large folios, so their use is seen only to %s",
			 SIZE_TEXT(recording->log.largest_mapped_folio_bytes));
	if (result->n_lost_events > 0 || result->n_unnamed_files > 0)
		log_note("warning: %" PRIu64 " trace event%s lost, and %" PRIu64
			 " file%s could not be named",
			 result->n_lost_events, plural(result->n_lost_events),
			 result->n_unnamed_files, plural(result->n_unnamed_files));
	return EXIT_SUCCESS;
}

static int save(const struct recording *recording)
{
	pid_t pid = fork();
	int status;

	if (pid == 0)
		_exit(save_as_owner(recording));
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return log_errno(-errno, "cannot save %s", ESCAPED(recording->name));
	return status == 0 ? 0 : -ECHILD;
}

static const char *why_no_probes(int error)
{
	return error == -ENOENT ? "it needs kprobe events and BTF" : strerror(-error);
}

static void warn_of_blind_spots(const struct recording *recording)
{
	const struct command_trace *trace = &recording->trace;

	if (trace->lookups_error < 0)
		log_note("warning: this kernel cannot show lookups (%s), so links and folders are "
			 "left out, and the list cannot follow a library to its next version",
			 why_no_probes(trace->lookups_error));
	if (trace->use_error < 0)
		log_note("warning: this kernel cannot show the use of cached pages (%s), so only "
			 "what is read from the disk is recorded",
			 why_no_probes(trace->use_error));
	else if (recording->log.fault_around_bytes > recording->log.page_bytes)
		log_note("debugfs is closed, so the use of mapped files is seen only to %s",
			 SIZE_TEXT(recording->log.fault_around_bytes));
}

static int begin(struct recording *recording, const struct options *options)
{
	struct fault fault;
	int r;

	r = find_owner(options, &recording->owner);
	if (r >= 0)
		r = command_prepare(&recording->command, options->operands, recording->owner);
	if (r < 0)
		return r;
	r = command_trace_start(&recording->trace, recording->command.pid,
				recording->settings->deadline_s, &recording->log, &fault);
	if (r >= 0 && options->exact)
		r = record_check_exact(&fault);
	if (r >= 0 && options->exact && recording->trace.use_error < 0)
		r = fault_set(&fault, recording->trace.use_error,
			      "this kernel cannot show the use of cached pages: %s",
			      why_no_probes(recording->trace.use_error));
	if (r < 0)
		return log_error(r, "cannot record: %s", fault.text);
	warn_of_blind_spots(recording);
	return 0;
}

int record_command(const struct settings *settings, const struct options *options)
{
	AUTO(recording_done)
	struct recording recording = { .settings = settings,
				       .name = named_for_command(options),
				       .command = NO_COMMAND,
				       .trace = NO_COMMAND_TRACE };
	int r;

	if (!named_is_valid(recording.name))
		return VERB_BAD_USAGE;
	r = begin(&recording, options);
	if (r < 0)
		return r;
	r = command_release(&recording.command) ? collect(&recording) : -ENOEXEC;
	command_trace_done(&recording.trace);
	if (r >= 0)
		r = name_pages(&recording);
	if (r >= 0)
		r = save(&recording);
	page_log_done(&recording.log);
	profile_done(&recording.profile);
	command_follow(&recording.command, r < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
