/* `record -- COMMAND`: records a command as the user who asked, and saves that user's list. */
#include "cli/verbs/record_command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/lists.h"
#include "cli/message.h"
#include "system/caller.h"
#include "upkeep/named.h"

static int refuse_what_needs_root(const struct options *options)
{
	const struct passwd *user = options->user ? getpwnam(options->user) : NULL;

	if (options->exact)
		return log_error(-EPERM,
				 "--exact needs the kernel's trace; leave it out, or run this "
				 "with sudo, and the command and its list stay yours");
	if (options->user && (!user || user->pw_uid != geteuid()))
		return log_error(-EPERM,
				 "only root can record as another user; run this with sudo");
	return 0;
}

/* Only the kernel's trace needs root. The command and the list belong to the user who asked. */
static int find_owner(const char *user_name, const struct passwd **ret)
{
	struct caller caller;
	struct fault fault;
	int r;

	if (user_name) {
		*ret = getpwnam(user_name);
		return *ret ? 0 : log_error(-ENOENT, "there is no user '%s'", ESCAPED(user_name));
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

static void print_saved(const struct command_recording *recording, const char *path,
			struct list_totals totals)
{
	const struct breakpoints *breakpoints = &recording->ptrace.breakpoints;
	const struct record_result *result = &recording->result;
	uint64_t n_read = totals_files_read(totals);

	/* Standard output belongs to the command. */
	log_note("recorded %" PRIu64 " file%s with %s of data in %s", n_read, plural(n_read),
		 SIZE_TEXT(totals.data_bytes), ESCAPED(path));
	if (breakpoints->path)
		log_note("%zu of the %zu functions of %s ran", breakpoints->n_calls,
			 breakpoints->functions.n_items, ESCAPED(breakpoints->path));
	if (recording->log.largest_mapped_folio_bytes > recording->log.fault_around_bytes)
		log_note("some files were cached in large folios, so their use is seen only to %s",
			 SIZE_TEXT(recording->log.largest_mapped_folio_bytes));
	if (result->n_lost_events > 0 || result->n_unnamed_files > 0)
		log_note("warning: %" PRIu64 " trace event%s lost, and %" PRIu64
			 " file%s could not be named",
			 result->n_lost_events, plural(result->n_lost_events),
			 result->n_unnamed_files, plural(result->n_unnamed_files));
}

int record_command(const struct settings *settings, const struct options *options)
{
	AUTO(command_recording_done)
	struct command_recording recording = { settings, NULL, &stderr_sink,
					       COMMAND_RECORDING_EMPTY };
	const struct command_request request = { options->operands, options->exact,
						 options->functions };
	const char *name = list_name_for_command(options);
	struct fault fault;
	int r;

	if (named_check(name, &fault) < 0)
		return log_error(VERB_BAD_USAGE, "%s", fault.text);
	r = geteuid() == 0 ? find_owner(options->user, &recording.owner)
			   : refuse_what_needs_root(options);
	if (r >= 0)
		r = command_recording_begin(&recording, request);
	if (r < 0)
		return r;
	r = command_recording_run(&recording);
	if (r >= 0)
		r = named_save(&recording, name, print_saved);
	/* Free the memory now, since the command may run on for hours. */
	page_log_done(&recording.log);
	profile_done(&recording.profile);
	ptrace_source_done(&recording.ptrace);
	command_exit_alike(&recording.command, r < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
