#include "upkeep/after_boot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "blocklist/kernel_modules.h"
#include "system/paths.h"
#include "cli/message.h"
#include "system/status_file.h"
#include "upkeep/state.h"
#include "record/record.h"
#include "base/syscalls.h"

/* Less than this, in files that change as a matter of course, waits for the next rewrite. */
#define NOTABLE_STALE_BYTES MIB

void upkeep_lower_cpu_priority(void)
{
	setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1);
}

void upkeep_lower_io_priority(void)
{
	sys_set_idle_io_priority();
}

void upkeep_print_refresh(const struct mending *mending, const struct learn_result *lesson)
{
	size_t n_stale = mending->staleness.n_entries;

	printf("Refreshed %s: %zu stale %s mended", ESCAPED(mending->chosen.path), n_stale,
	       n_stale == 1 ? "entry" : "entries");
	if (lesson)
		printf(", %s added and %s dropped", SIZE_TEXT(lesson->added_bytes),
		       SIZE_TEXT(lesson->dropped_bytes));
	fputs("; it holds ", stdout);
	totals_print(&mending->totals);
	puts(".");
}

void upkeep_report(const struct root *root, const char *after, const struct mending *mending,
		   bool saved, const struct learn_result *lesson)
{
	char text[256], *end = text;

	end += sprintf(end, "after=%s\nstate=%s\n", after,
		       !mending ? "failed"
		       : saved	? "rewritten"
				: "unchanged");
	if (mending)
		end += sprintf(end, "stale_entries=%zu\nstale_bytes=%" PRIu64 "\n",
			       mending->staleness.n_entries, staleness_bytes(&mending->staleness));
	if (mending && saved && lesson)
		sprintf(end, "added_bytes=%" PRIu64 "\ndropped_bytes=%" PRIu64 "\n",
			lesson->added_bytes, lesson->dropped_bytes);
	if (root->running)
		root_write_text(root, REFRESH_STATUS_PATH, text);
}

bool upkeep_has_list(const struct root *root, const struct settings *settings)
{
	char path[LOCATED_PATH_BYTES];
	AUTO_CLOSE int fd = locate_list(root->fd, settings, path);

	return fd != -ENOENT;
}

static void wait_for_end_of_boot(const struct status_file *boot, const struct settings *settings)
{
	AUTO_CLOSE int fd = open(SIGNAL_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	/* The FIFO reports an error once its readers, the guard and the recorder, have gone. */
	if (fd >= 0)
		poll(&(struct pollfd){ .fd = fd }, 1, -1);
	else if (status_file_text(boot, "unwatched"))
		sleep(settings->settle_s);
}

static int load_text(const char *path, char **ret)
{
	size_t n_bytes;

	return read_whole_file(AT_FDCWD, path, MAX_INPUT_BYTES, ret, &n_bytes);
}

/* Removes the file, so that no boot counts twice. */
static bool take_profile(const char *path, struct profile *ret)
{
	AUTO_FREE char *text = NULL;

	return load_text(path, &text) >= 0 && unlink(path) == 0 &&
	       profile_parse(ret, text, strlen(text), NULL) >= 0 && profile_normalize(ret) >= 0;
}

/* Data, and settings that are saved again at each boot or shutdown, change with no update. */
static bool changes_by_itself(const char *path, const struct profile *stale_before)
{
	static const char *const data_folders[] = { "/home", "/root", "/tmp", "/var" };

	for (size_t i = 0; i < N_ELEMENTS(data_folders); i++)
		if (path_is_under(path, data_folders[i]))
			return true;
	return !path_is_under(path, "/usr") && profile_find(stale_before, path);
}

struct changes {
	bool stale;   /* enough to rewrite the list for */
	bool touched; /* names have come or gone, as when a service is enabled */
};

static int weigh_changes(const struct staleness *staleness, struct evidence *evidence,
			 struct changes *ret)
{
	const struct profile *folders = &staleness->touched_folders;
	struct profile *before = &evidence->parts[EVIDENCE_STALE];
	AUTO(profile_done) struct profile now = { 0 };
	int r = 0;

	*ret = (struct changes){ .stale = staleness_bytes(staleness) >= NOTABLE_STALE_BYTES };
	for (size_t i = 0; r >= 0 && i < staleness->n_entries; i++) {
		const struct stale_entry *entry = &staleness->entries[i];

		ret->stale |=
			entry->cause == STALE_EXCLUDED || !changes_by_itself(entry->path, before);
		r = profile_add(&now, entry->path, 0, TIME_UNKNOWN, NULL);
	}
	for (size_t i = 0; i < folders->n_entries; i++) {
		const char *path = folders->entries[i].path;

		ret->touched |= !changes_by_itself(path, before) && !profile_find(before, path);
		/* With its new time stored, the next service that is enabled shows too. */
		ret->stale |= path_is_under(path, "/etc/systemd");
	}
	if (r >= 0)
		r = profile_add_all(&now, folders);
	profile_done(before);
	*before = TAKE_STRUCT(now);
	return r;
}

void upkeep_refresh_named(const char *name)
{
	AUTO(evidence_done) struct evidence none = { 0 };
	AUTO(mending_done) struct mending mending = NO_MENDING;
	struct changes changes;

	if (mending_begin(&mending, &(struct options){ .name = name }, LOAD_LOCKED) >= 0 &&
	    weigh_changes(&mending.staleness, &none, &changes) >= 0 && changes.stale &&
	    mending_save(&mending) >= 0)
		upkeep_print_refresh(&mending, NULL);
}

static bool has_guess(const struct list *list, const char *kernel_release)
{
	for (size_t i = 0; i < list->n_files; i++)
		if ((list->files[i].flags & FILE_CHANGED) &&
		    !file_is_another_kernels(list, i, kernel_release))
			return true;
	return false;
}

/* Such a list is its owner's to compose. */
static bool is_named_by_setting(const struct chosen_list *chosen)
{
	return strcmp(chosen->path, chosen->settings.list) == 0;
}

/* Returns whether the boot was watched, or a negative errno. */
static int learn(struct mending *mending, struct evidence *evidence, struct changes changes,
		 struct learn_result *ret)
{
	AUTO(observation_done) struct observation boot = { 0 };
	AUTO(status_file_done)
	struct status_file report = status_file_load(&mending->chosen.root, BOOT_STATUS_PATH);
	const struct list *list = &mending->chosen.list;
	struct utsname kernel;
	int r;

	if (is_named_by_setting(&mending->chosen) || uname(&kernel) < 0 ||
	    !take_profile(MISSED_PATH, &boot.missed))
		return false;
	boot.use_known = take_profile(USED_PATH, &boot.used);
	boot.no_login = status_file_is(&report, "login", "none");
	boot.kernel_release = kernel.release;
	boot.system_changed = changes.stale || changes.touched || has_guess(list, kernel.release);
	r = learn_from_boot(&mending->profile, list, &boot, evidence, ret);
	if (r < 0)
		return r;
	ret->worth_saving |= has_guess(list, kernel.release);
	return true;
}

static void save_evidence(const struct state_paths *state, const struct evidence *evidence)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;
	int r = evidence_format(evidence, &text, &n_bytes);

	remove_unfinished_files(state->evidence);
	if (r >= 0)
		r = write_file_atomically(state->evidence, text, n_bytes, 0600);
	if (r < 0)
		log_note("warning: cannot write %s: %s", ESCAPED(state->evidence), error_text(r));
}

/* The system that has just booted is not the wrong one, so it is the list that has to go. */
static int ask_for_recording(const struct root *root, const struct state_paths *state)
{
	int r = root_make_folder(root, state->folder) ?: root_write_text(root, state->request, "");

	if (r < 0)
		return log_write_error(r, state->request);
	puts("Most of the list's files are gone, so the next boot is recorded.");
	return 0;
}

static int revalidate(const struct root *root, const struct state_paths *state,
		      const struct options *options)
{
	AUTO(evidence_done) struct evidence evidence = { 0 };
	AUTO(mending_done) struct mending mending = NO_MENDING;
	AUTO_FREE char *evidence_text = NULL;
	struct learn_result lesson = { 0 };
	struct changes changes;
	bool watched, worth_saving;
	int r;

	r = mending_begin(&mending, options, LOAD_LOCKED);
	if (r < 0)
		return r;
	if (staleness_lacks_most(&mending.staleness) && !is_named_by_setting(&mending.chosen))
		return ask_for_recording(root, state);
	/* Evidence that is lost only costs a few boots more to gather. */
	if (load_text(state->evidence, &evidence_text) >= 0)
		evidence_parse(&evidence, evidence_text);
	r = weigh_changes(&mending.staleness, &evidence, &changes);
	if (r >= 0)
		r = learn(&mending, &evidence, changes, &lesson);
	if (r < 0)
		return log_errno(r, "cannot learn from %s", "this boot");
	watched = r;

	worth_saving = changes.stale || lesson.worth_saving;
	r = worth_saving ? mending_save(&mending) : 0;
	if (r < 0)
		return r;
	for (size_t i = 0; i < N_EVIDENCE_PARTS; i++)
		exclusions_drop(&mending.exclusions, &evidence.parts[i]);
	save_evidence(state, &evidence);
	upkeep_report(root, "boot", &mending, worth_saving, watched ? &lesson : NULL);
	if (worth_saving)
		upkeep_print_refresh(&mending, watched ? &lesson : NULL);
	return 0;
}

int upkeep_after_boot(const struct options *options)
{
	AUTO(status_file_done) struct status_file boot = { 0 };
	AUTO(root_done) struct root root = ROOT_CLOSED;
	struct state_paths state;
	struct settings settings;
	int r;

	if (geteuid() != 0)
		return log_error(-EPERM, "the pass after boot needs privilege; run this as root");
	r = root_open_or_log(NULL, &root);
	if (r < 0)
		return r;
	upkeep_lower_cpu_priority();
	upkeep_lower_io_priority();
	root_settings(&root, &settings, &(struct fault){ "" });
	boot = status_file_load(&root, BOOT_STATUS_PATH);
	wait_for_end_of_boot(&boot, &settings);

	status_file_done(&boot);
	boot = status_file_load(&root, BOOT_STATUS_PATH);
	if (record_remove_leftovers(status_file_text(&boot, "fault_around_bytes")))
		log_note("the trace's guard was killed; its trace is ended and its settings put "
			 "back");
	state = state_find(&root, &settings);
	if (!status_file_is(&boot, "action", "replay") || !upkeep_has_list(&root, &settings) ||
	    root_is_read_only(&root, state.folder))
		return 0;
	/* A boot that nobody measured cannot show that it is time to try again. */
	if (!root_has(&root, FIGURES_PATH))
		root_remove(&root, state.limit, 0);
	r = revalidate(&root, &state, options);
	if (r < 0)
		upkeep_report(&root, "boot", NULL, false, NULL);
	return r;
}
