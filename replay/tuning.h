/* Fits a replay to the disk that it finds. */
#pragma once

#include "replay/schedule.h"
#include "replay/window.h"
#include "system/listed_mount.h"

enum disk_kind tuning_disk(const struct settings *settings, const struct listed_mount *mount);

/* How many batches the root switch waits for. */
unsigned tuning_held_batches(const struct settings *settings, enum disk_kind disk);

void tuning_size_window(struct window *window, const struct schedule_rules *rules);
uint32_t tuning_request_bytes(const struct window *window, const struct listed_mount *mount);

/* Times the first requests, to tell whether the CPU or the disk limits them. */
struct speed_trial {
	uint64_t n_requests, start_ns, start_cpu_ns;
};

struct speed_trial speed_trial_start(void);

/* Counts one request. Returns true once, at the end of the trial, if the CPU was the limit. */
bool speed_trial_count(struct speed_trial *trial, const struct settings *settings,
		       enum disk_kind disk);
