#include "record/waiting.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/syscalls.h"

/* Of one CPU. Daemons tick even while nothing goes on. */
#define IDLE_PERCENT 25

static bool passphrase_is_asked_for(void)
{
	AUTO(globfree) glob_t questions = { 0 };

	return glob("/run/systemd/ask-password/ask.*", GLOB_NOSORT, NULL, &questions) == 0;
}

void waiting_sample(struct waiting *waiting)
{
	uint64_t user, system, io_wait, ticks_per_second = sysconf(_SC_CLK_TCK);
	char line[256];

	if (read_line_file(AT_FDCWD, "/proc/stat", line, sizeof(line)) < 0 ||
	    sscanf(line, "cpu %" SCNu64 " %*u %" SCNu64 " %*u %" SCNu64, &user, &system,
		   &io_wait) != 3)
		return;
	waiting_add(waiting, (struct load_sample){ sys_uptime_ms(),
						   (user + system) * 1000 / ticks_per_second,
						   io_wait * 1000 / ticks_per_second,
						   passphrase_is_asked_for() });
}

void waiting_add(struct waiting *waiting, struct load_sample now)
{
	const struct load_sample *last = &waiting->last;
	uint64_t elapsed_ms = now.time_ms - last->time_ms;
	/* The kernel's count of it can step back. */
	uint64_t busy_ms = now.disk_ms - MIN(now.disk_ms, last->disk_ms);

	/* A splash screen keeps the CPU busy behind a prompt. */
	if (!now.prompting || !last->prompting)
		busy_ms += now.cpu_ms - last->cpu_ms;
	if (last->time_ms > 0 && busy_ms * 100 < elapsed_ms * IDLE_PERCENT)
		waiting->total_ms += elapsed_ms;
	waiting->last = now;
}
