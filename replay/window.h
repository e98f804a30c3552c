/* Limits the reads in flight: enough to keep the disk busy, too few to delay the boot. */
#pragma once

#include "base/util.h"

/* The queue is long on a rotating disk, which sorts it, and short on flash, to delay no boot. */
#define ROTATING_WINDOW_REQUESTS 64
#define FLASH_WINDOW_REQUESTS 8
#define FLASH_WINDOW_BYTES (512 * KIB)
#define WINDOW_SLOTS MAX(ROTATING_WINDOW_REQUESTS, FLASH_WINDOW_REQUESTS)
/*
 * A rotating disk serves the nearest read first, so the boot's own reads starve behind a sweep.
 * They get their turn when the queue runs empty, which it is left to do after this many bytes.
 */
#define ROTATING_PAUSE_BYTES (16 * MIB)

/* The bytes in flight on a rotating disk: twice the read-ahead, as the kernel itself keeps. */
static inline uint64_t rotating_window_bytes(uint64_t read_ahead_bytes)
{
	return MAX(4 * MIB, MIN(2 * read_ahead_bytes, ROTATING_PAUSE_BYTES));
}

struct request {
	int fd;
	bool keeps_atime; /* the fd has O_NOATIME, so waiting for the read changes no atime */
	uint32_t length_bytes;
	uint64_t offset_bytes;
};

struct window {
	struct window_slot {
		struct request request;
		bool needs_waiting, closes_fd;
	} slots[WINDOW_SLOTS];
	size_t oldest, n_requests, max_requests;
	uint64_t n_bytes, max_bytes;
	uint64_t pause_bytes;	  /* it is drained after that many; 0 for never */
	uint64_t undrained_bytes; /* submitted since it was last drained */
	unsigned n_errors;
	bool out_of_memory;
	bool reads_are_counted; /* getrusage() counts the blocks that this process reads */
	int null_fd;
};

/* Set max_requests, to at most WINDOW_SLOTS, and max_bytes before the first request. */
void window_init(struct window *window);

/* Waits for room, then starts the read. */
void window_submit(struct window *window, struct request request);

/* Closes fd as soon as no read in flight needs it. */
void window_release_fd(struct window *window, int fd);

/* False if no read is in flight. */
bool window_await_oldest(struct window *window);

/* Waits for reads until n_fds more descriptors can be opened. any_fd is one that is open. */
int window_spare_fds(struct window *window, int any_fd, unsigned n_fds);

void window_drain(struct window *window);

/* Closes the released descriptors, and waits for no read. */
void window_done(struct window *window);
