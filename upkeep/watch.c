#include "upkeep/watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "system/paths.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "upkeep/after_boot.h"
#include "system/counters.h"

#define MOST_MISSED_FILES 10

static uint64_t reported(const void *report, const char *key)
{
	uint64_t number;

	return status_file_number(report, key, &number) ? number : FIGURE_UNKNOWN;
}

void watch_prepare_log(struct page_log *log, const struct status_file *boot)
{
	uint64_t grain_bytes = 0;

	log->use_known = status_file_number(boot, "grain_bytes", &grain_bytes);
	log->fault_around_bytes = grain_bytes;
}

void watch_report_grain(const struct page_log *log)
{
	AUTO_CLOSE int fd = open(BOOT_STATUS_PATH, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (log->use_known)
		dprintf(fd, "grain_bytes=%" PRIu64 "\n", page_log_grain_bytes(log));
}

/* For the pass after boot, which must not take a desktop's pages for waste. */
static void report_no_login(void)
{
	AUTO_CLOSE int fd = open(BOOT_STATUS_PATH, O_WRONLY | O_APPEND | O_CLOEXEC);

	dprintf(fd, "login=none\n");
}

static uint64_t count_prefetched_bytes(const struct status_file *boot)
{
	uint64_t n_bytes = reported(boot, "read_bytes");
	AUTO_CLOSE int io_fd = -1;
	char path[64];

	if (n_bytes != FIGURE_UNKNOWN || !status_file_replayer_runs(boot))
		return n_bytes;
	snprintf(path, sizeof(path), "/proc/%" PRIu64 "/io", reported(boot, "pid"));
	io_fd = open(path, O_RDONLY | O_CLOEXEC);
	count_process_reads(io_fd, &n_bytes);
	return n_bytes;
}

/* The replayer reads it for itself, so it is neither used nor wasted. */
static void forget_own_list(struct page_log *log, const char *path)
{
	struct traced_inode *inode;
	struct stat status;

	if (!path || stat(path, &status) < 0)
		return;
	inode = page_log_find(log,
			      (struct inode_key){ kernel_device(status.st_dev), status.st_ino });
	if (inode)
		inode->n_chunks = 0;
}

struct figures watch_measure(const struct root *root, struct page_log *log,
			     const struct record_result *result)
{
	AUTO(status_file_done) struct status_file boot = status_file_load(root, BOOT_STATUS_PATH);
	bool recorded = !status_file_is(&boot, "action", "replay");
	uint64_t disk_bytes = record_count_disk_reads(reported, &boot);
	uint64_t start_ms = reported(&boot, "start_ms");
	struct figures figures = figures_unknown();
	uint64_t *of = figures.of;

	of[FIGURE_TIME] = time(NULL);
	of[FIGURE_RECORDED] = recorded;
	if (start_ms != FIGURE_UNKNOWN && result->finished_ms > start_ms + result->waited_ms)
		of[FIGURE_WORKING_MS] = result->finished_ms - start_ms - result->waited_ms;
	of[FIGURE_HELD_MS] = reported(&boot, "held_ms");
	of[FIGURE_PREFETCHED_BYTES] = recorded ? 0 : count_prefetched_bytes(&boot);
	if (!recorded) {
		of[FIGURE_REPLAY_MS] = reported(&boot, "replay_ms");
		of[FIGURE_LIMIT_BYTES] = reported(&boot, "limit_bytes");
	}
	if (disk_bytes != FIGURE_UNKNOWN && of[FIGURE_PREFETCHED_BYTES] != FIGURE_UNKNOWN)
		of[FIGURE_MISSED_BYTES] = disk_bytes - MIN(disk_bytes, of[FIGURE_PREFETCHED_BYTES]);
	forget_own_list(log, status_file_text(&boot, "list"));
	record_measure(log, result, &figures);
	return figures;
}

void watch_save_figures(const struct root *root, const struct state_paths *state,
			const struct figures *figures)
{
	AUTO_FREE char *text = figures_format(figures);
	int r = history_add(root, state, figures);

	if (r < 0 && r != -EROFS)
		log_note("warning: cannot write %s: %s", ESCAPED(state->history), error_text(r));
	r = text ? root_write_text(root, FIGURES_PATH, text) : -ENOMEM;
	if (r < 0)
		log_note("warning: cannot write " FIGURES_PATH ": %s", error_text(r));
}

static int save_names(const struct profile *profile, const char *path)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;
	int r = profile_format(profile, &text, &n_bytes);

	if (r >= 0)
		r = write_file_atomically(path, text, n_bytes, 0600);
	return r < 0 ? log_write_error(r, path) : 0;
}

static int compare_most_read(const void *left, const void *right)
{
	const struct profile_entry *a = left, *b = right;

	return COMPARE(b->ranges->length_bytes, a->ranges->length_bytes)
		       ?: strcmp(a->path, b->path);
}

static int save_most_missed(struct profile *read)
{
	struct profile most = { .entries = read->entries,
				.n_entries = MIN(read->n_entries, MOST_MISSED_FILES) };

	if (read->n_entries > 1)
		qsort(read->entries, read->n_entries, sizeof(*read->entries), compare_most_read);
	return save_names(&most, MOST_MISSED_PATH);
}

static int save_observation(const struct root *root, const struct settings *settings,
			    const struct state_paths *state, struct page_log *log,
			    struct record_result *result)
{
	AUTO(watched_names_done) struct watched_names names = { 0 };
	AUTO(profile_done) struct profile missed = { 0 };
	AUTO(list_done) struct list list = { 0 };
	char path[LOCATED_PATH_BYTES];
	AUTO_CLOSE int fd = locate_list(root->fd, settings, path);
	struct fault fault;
	int r;

	if (fd >= 0 && list_read(fd, LIST_WITHOUT_PROFILE, &list, &fault) >= 0)
		names.replayed = &list;
	r = record_name_pages(log, settings, state->shared_folder, &missed, &names, result, &fault);
	if (r < 0)
		return log_error(r, "%s", fault.text);
	watch_report_grain(log);
	if (result->no_login)
		report_no_login();
	r = save_most_missed(&names.read);
	if (r == 0 && log->use_known)
		r = save_names(&names.used, USED_PATH);
	/* Last, since it says that the observation is whole. */
	return r < 0 ? r : save_names(&missed, MISSED_PATH);
}

static void allow_termination(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* systemd would signal it only after it has tried to unmount what the replayer holds open. */
static void stop_replayer(const struct status_file *boot)
{
	if (status_file_replayer_runs(boot))
		kill((pid_t)reported(boot, "pid"), SIGTERM);
}

int watch_boot(const struct root *root, const struct settings *settings,
	       const struct status_file *boot)
{
	AUTO(page_log_done) struct page_log log = { 0 };
	struct record_result result;
	struct state_paths state;
	struct figures figures;
	struct fault fault;
	int r;

	log.prefetcher_pid = reported(boot, "pid");
	watch_prepare_log(&log, boot);
	upkeep_lower_cpu_priority();
	r = record_boot(settings, &log, &result, &fault);
	if (r == -EINTR || (r >= 0 && result.end == RECORD_SHUTDOWN))
		stop_replayer(boot);
	if (r < 0)
		return r == -EINTR ? 0 : log_error(r, "this boot is not measured: %s", fault.text);
	figures = watch_measure(root, &log, &result);
	state = state_find(root, settings);
	watch_save_figures(root, &state, &figures);

	/* Nothing from here on is worth holding a shutdown up for. */
	if (result.end == RECORD_SHUTDOWN)
		return 0;
	allow_termination();
	upkeep_lower_io_priority();
	return save_observation(root, settings, &state, &log, &result);
}
