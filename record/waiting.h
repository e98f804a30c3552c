/*
 * Adds up the time in which a boot waits for what no prefetch can hasten: a passphrase, the
 * network, a device or a timer.
 */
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

/* Samples the running system. Call it about once a second. */
void waiting_sample(struct waiting *waiting);

void waiting_add(struct waiting *waiting, struct load_sample now);
