/* Works out the figures of a traced boot, and saves what learning needs of a prefetched one. */
#include "upkeep/watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "system/kernel_files.h"
#include "system/paths.h"
#include "upkeep/store.h"

#define MOST_MISSED_FILES 10

struct status_file watch_load_boot_status(const struct root *root)
{
	for (;;) {
		struct status_file boot = status_file_load(root, BOOT_STATUS_PATH);

		if (status_file_text(&boot, "action") || !root_has_entry(root, GUARD_FIFO_PATH))
			return boot;
		status_file_done(&boot);
		sleep(1);
	}
}

static uint64_t figure_in(const struct status_file *file, const char *key)
{
	uint64_t number;

	return status_file_number(file, key, &number) ? number : FIGURE_UNKNOWN;
}

struct page_log watch_new_log(const struct traced_boot *boot)
{
	uint64_t grain_bytes = 0;
	bool use_known = status_file_number(boot->status, "grain_bytes", &grain_bytes);

	return (struct page_log){ .use_known = use_known, .fault_around_bytes = grain_bytes };
}

static void append_to_boot_status(const char *line)
{
	AUTO_CLOSE int fd = open(BOOT_STATUS_PATH, O_WRONLY | O_APPEND | O_CLOEXEC);

	write_all(fd, line, strlen(line));
}

void watch_correct_grain(const struct page_log *log)
{
	if (log->use_known)
		append_to_boot_status(
			PATH_OF("grain_bytes=%" PRIu64 "\n", page_log_grain_bytes(log)));
}

static uint64_t count_prefetched_bytes(const struct status_file *boot)
{
	uint64_t n_bytes = figure_in(boot, "read_bytes");
	AUTO_CLOSE int io_fd = -1;

	if (n_bytes != FIGURE_UNKNOWN || !status_file_replayer_runs(boot))
		return n_bytes;
	io_fd = open(PATH_OF("/proc/%" PRIu64 "/io", figure_in(boot, "pid")), O_RDONLY | O_CLOEXEC);
	count_process_reads(io_fd, &n_bytes);
	return n_bytes;
}

/* The replayer reads the list file for itself, so its pages are neither used nor wasted. */
static void ignore_list_file(struct page_log *log, const char *path)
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

struct figures watch_measure(const struct traced_boot *traced, struct page_log *log,
			     const struct record_result *result)
{
	AUTO(status_file_done)
	struct status_file boot = status_file_load(traced->root, BOOT_STATUS_PATH);
	bool recorded = !status_file_is(&boot, "action", "replay");
	uint64_t disk_bytes = record_count_disk_reads(&boot);
	uint64_t start_ms = figure_in(&boot, "start_ms");
	struct figures figures = figures_unknown();
	uint64_t *of = figures.of;

	of[FIGURE_TIME] = time(NULL);
	of[FIGURE_RECORDED] = recorded;
	if (start_ms != FIGURE_UNKNOWN && result->finished_ms > start_ms + result->waited_ms)
		of[FIGURE_WORKING_MS] = result->finished_ms - start_ms - result->waited_ms;
	of[FIGURE_HELD_MS] = figure_in(&boot, "held_ms");
	of[FIGURE_PREFETCHED_BYTES] = recorded ? 0 : count_prefetched_bytes(&boot);
	if (!recorded) {
		of[FIGURE_REPLAY_MS] = figure_in(&boot, "replay_ms");
		of[FIGURE_LIMIT_BYTES] = figure_in(&boot, "limit_bytes");
	}
	if (disk_bytes != FIGURE_UNKNOWN && of[FIGURE_PREFETCHED_BYTES] != FIGURE_UNKNOWN)
		of[FIGURE_MISSED_BYTES] = disk_bytes - MIN(disk_bytes, of[FIGURE_PREFETCHED_BYTES]);
	ignore_list_file(log, status_file_text(&boot, "list"));
	record_measure(log, result, &figures);
	return figures;
}

void watch_save_figures(const struct traced_boot *boot, const struct state_paths *state,
			const struct figures *figures)
{
	AUTO_FREE char *text = figures_format(figures);
	int r = history_add(boot->root, state, figures);

	if (r < 0 && r != -EROFS)
		sink_send(boot->warnings, "warning: cannot write %s: %s", ESCAPED(state->history),
			  error_text(r));
	r = text ? root_write_text(boot->root, FIGURES_PATH, text) : -ENOMEM;
	if (r < 0)
		sink_send(boot->warnings, "warning: cannot write " FIGURES_PATH ": %s",
			  error_text(r));
}

static int save_profile(const struct profile *profile, const char *path, struct fault *fault)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;
	int r = profile_format(profile, &text, &n_bytes);

	if (r >= 0)
		r = write_file_atomically(path, text, n_bytes, 0600);
	return describe_write(r, path, NULL, fault);
}

static int compare_most_read(const void *left, const void *right)
{
	const struct profile_entry *a = left, *b = right;

	return COMPARE(b->ranges->length_bytes, a->ranges->length_bytes)
		       ?: strcmp(a->path, b->path);
}

static int save_most_missed(struct profile *read, struct fault *fault)
{
	struct profile most = { .entries = read->entries,
				.n_entries = MIN(read->n_entries, MOST_MISSED_FILES) };

	if (read->n_entries > 1)
		qsort(read->entries, read->n_entries, sizeof(*read->entries), compare_most_read);
	return save_profile(&most, MOST_MISSED_PATH, fault);
}

static int save_observation(const struct traced_boot *boot, const struct state_paths *state,
			    struct page_log *log, struct record_result *result, struct fault *fault)
{
	AUTO_CLOSE int fd = list_search_open(boot->root->fd, boot->settings, (char[PATH_MAX]){ 0 });
	AUTO(watched_names_done) struct watched_names names = { 0 };
	AUTO(profile_done) struct profile missed = { 0 };
	AUTO(list_done) struct list list = { 0 };
	int r;

	if (fd >= 0 && list_read(fd, LIST_WITHOUT_PROFILE, &list, fault) >= 0)
		names.replayed = &list;
	r = record_name_pages(log, boot->settings, state->shared_folder, &missed, &names, result,
			      fault);
	if (r < 0)
		return r;
	watch_correct_grain(log);
	/* Tell learning that nobody logged in, so that the desktop's pages are not cut as waste. */
	if (result->no_login)
		append_to_boot_status("login=none\n");
	r = save_most_missed(&names.read, fault);
	if (r == 0 && log->use_known)
		r = save_profile(&names.used, USED_PATH, fault);
	/* The misses are written last, since their file says that the others are complete. */
	return r < 0 ? r : save_profile(&missed, MISSED_PATH, fault);
}

int watch_boot(const struct traced_boot *boot, struct fault *fault)
{
	AUTO(page_log_done) struct page_log log = watch_new_log(boot);
	struct record_result result;
	struct state_paths state;
	struct figures figures;
	struct fault cause;
	sigset_t no_signals;
	int r;

	log.replayer_pid = figure_in(boot->status, "pid");
	setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1);
	r = record_boot(boot->settings, &log, &result, &cause);
	/* At shutdown, stop the replayer: its open files would keep systemd from unmounting. */
	if ((r == -EINTR || (r >= 0 && result.end == RECORD_SHUTDOWN)) &&
	    status_file_replayer_runs(boot->status))
		kill((pid_t)log.replayer_pid, SIGTERM);
	if (r < 0)
		return r == -EINTR
			       ? 0
			       : fault_set(fault, r, "this boot is not measured: %s", cause.text);
	figures = watch_measure(boot, &log, &result);
	state = state_find(boot->root, boot->settings);
	watch_save_figures(boot, &state, &figures);

	/* The rest is not worth delaying a shutdown for, so SIGTERM may end it. */
	if (result.end == RECORD_SHUTDOWN)
		return 0;
	sigemptyset(&no_signals);
	sigprocmask(SIG_SETMASK, &no_signals, NULL);
	sys_set_idle_io_priority();
	return save_observation(boot, &state, &log, &result, fault);
}
