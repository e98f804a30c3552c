/* Tells from the load, and from systemd's prompts and sessions, when a boot is only waiting. */
#include "record/waiting.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/key_value.h"
#include "base/syscalls.h"

/* Below this share of one CPU, the boot is idle. Daemons always use a little. */
#define IDLE_PERCENT 25

void waiting_sample(struct waiting *waiting)
{
	AUTO(globfree) glob_t prompts = { 0 };
	uint64_t user, system, io_wait, ticks_per_second = sysconf(_SC_CLK_TCK);
	char line[256];

	if (read_line_file(AT_FDCWD, "/proc/stat", line, sizeof(line)) < 0 ||
	    sscanf(line, "cpu %" SCNu64 " %*u %" SCNu64 " %*u %" SCNu64, &user, &system,
		   &io_wait) != 3)
		return;
	glob("/run/systemd/ask-password/ask.*", GLOB_NOSORT, NULL, &prompts);
	waiting_add(waiting, (struct load_sample){
				     sys_uptime_ms(), (user + system) * 1000 / ticks_per_second,
				     io_wait * 1000 / ticks_per_second, prompts.gl_pathc > 0 });
}

void waiting_add(struct waiting *waiting, struct load_sample now)
{
	const struct load_sample *last = &waiting->last;
	uint64_t elapsed_ms = now.time_ms - last->time_ms;
	/* The kernel's iowait counter can go backwards. */
	uint64_t busy_ms = now.disk_ms - MIN(now.disk_ms, last->disk_ms);

	/* A splash screen keeps the CPU busy behind a prompt. */
	if (!now.prompting || !last->prompting)
		busy_ms += now.cpu_ms - last->cpu_ms;
	if (last->time_ms > 0 && busy_ms * 100 < elapsed_ms * IDLE_PERCENT)
		waiting->total_ms += elapsed_ms;
	waiting->last = now;
}

bool waiting_for_login(void)
{
	AUTO(globfree) glob_t sessions = { 0 };

	glob("/run/systemd/sessions/*", GLOB_NOSORT, NULL, &sessions);
	for (size_t i = 0; i < sessions.gl_pathc; i++) {
		AUTO_FREE char *session = NULL;
		size_t n_bytes;

		/* Skip the FIFO beside each session's file, whose name has a dot. */
		if (!strchr(sessions.gl_pathv[i], '.'))
			read_whole_file(AT_FDCWD, sessions.gl_pathv[i], MIB, &session, &n_bytes);
		if (text_is(key_value_find(session, "CLASS"), "greeter") &&
		    text_is(key_value_find(session, "ACTIVE"), "1"))
			return true;
	}
	return false;
}
