/*
 * Where metadata cannot be read through the device, each open waits for the disk and the queue runs
 * dry. Scouts are forked workers that look the listed paths up ahead of the reads, several at once.
 */
#pragma once

#include <sys/types.h>

#include "replay/target.h"

#define N_SCOUTS 4

/* All zeroes is none. */
struct scouts {
	pid_t pids[N_SCOUTS];
};

/* Starts none if every open target has its metadata listed. */
void scouts_start(struct scouts *scouts, const struct list *list, const struct target *targets);

/* Waits for them to finish, or with stop, only to die. */
void scouts_finish(struct scouts *scouts, bool stop);
