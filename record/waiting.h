/* Detects a boot's waits that prefetch cannot shorten: for a user, the network or a device. */
#pragma once

#include "base/util.h"

/* Running totals over all CPUs. */
struct load_sample {
	uint64_t time_ms;
	uint64_t cpu_ms;  /* at normal priority */
	uint64_t disk_ms; /* idle, with a task waiting for I/O */
	bool prompting;
};

/* All zeroes is a fresh start. */
struct waiting {
	struct load_sample last;
	uint64_t total_ms;
};

/* Samples the running system, and adds idle time to total_ms. Call it about once a second. */
void waiting_sample(struct waiting *waiting);

void waiting_add(struct waiting *waiting, struct load_sample now);

/* Whether a graphical login screen is in the foreground: the boot is idle, but not over. */
bool waiting_for_login(void);
