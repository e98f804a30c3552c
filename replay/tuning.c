/* Chooses what differs between a rotating disk and flash while a replay runs. */
#include "replay/tuning.h"

#include "base/syscalls.h"

#define TRIAL_REQUESTS 256
#define CPU_BOUND_PERCENT 70

enum disk_kind tuning_disk(const struct settings *settings, const struct listed_mount *mount)
{
	return settings->disk == DISK_DETECT ? mount->disk : settings->disk;
}

unsigned tuning_held_batches(const struct settings *settings, enum disk_kind disk)
{
	if (settings->wait == WAIT_ALL)
		return MAX_BATCHES;
	/* On flash the boot's own reads cause no seeks, so by default it starts at once. */
	return settings->wait == WAIT_FIRST || (settings->wait == WAIT_DEFAULT && disk == DISK_HDD);
}

void tuning_size_window(struct window *window, const struct schedule_rules *rules)
{
	bool hdd = rules->disk == DISK_HDD;

	window->max_requests = hdd ? ROTATING_WINDOW_REQUESTS : FLASH_WINDOW_REQUESTS;
	window->max_bytes =
		hdd ? rotating_window_bytes(rules->read_ahead_bytes) : FLASH_WINDOW_BYTES;
	window->pause_bytes = hdd ? ROTATING_PAUSE_BYTES : 0;
}

/* Requests are long, since a disk may reorder them, but several must fit into the window. */
uint32_t tuning_request_bytes(const struct window *window, const struct listed_mount *mount)
{
	return MIN(mount->max_request_bytes, MAX(window->max_bytes / 4, MIB));
}

struct speed_trial speed_trial_start(void)
{
	return (struct speed_trial){ 0, sys_clock_ns(SYS_CLOCK_UPTIME),
				     sys_clock_ns(SYS_CLOCK_CPU) };
}

bool speed_trial_count(struct speed_trial *trial, const struct settings *settings,
		       enum disk_kind disk)
{
	return ++trial->n_requests == TRIAL_REQUESTS && disk == DISK_FLASH &&
	       settings->disk == DISK_DETECT && settings->wait == WAIT_DEFAULT &&
	       settings->mode == MODE_AUTO &&
	       (sys_clock_ns(SYS_CLOCK_CPU) - trial->start_cpu_ns) * 100 >=
		       (sys_clock_ns(SYS_CLOCK_UPTIME) - trial->start_ns) * CPU_BOUND_PERCENT;
}
