/* From ELF headers to a profile of what starting a program will read. Nothing is run. */
#pragma once

#include "fsmap/contents.h"

/* Any callback may be NULL. */
struct predict_options {
	/*
	 * The root is this process's own, so PATH, LD_LIBRARY_PATH, LD_PRELOAD, the current folder
	 * and the CPU's features apply.
	 */
	bool running;
	/* Hears of each program and library once, before any of it is read. */
	void (*opened)(void *context, const struct contents *file);
	/*
	 * Whether to list all up to the last byte that linking touches. That is a file's code and
	 * data, without its debug sections.
	 */
	bool (*fills_gaps)(void *context, const struct contents *file, uint64_t linked_bytes,
			   uint64_t span_bytes);
	/* A file is missing or damaged. needed_by is NULL if it is one of the programs. */
	void (*skipped)(void *context, const char *name, const char *needed_by, const char *cause);
	void *context;
};

/*
 * Gives a normalized profile with no times. A program is a path or a name in PATH, and may be a
 * script or a shared object. Returns how many programs were skipped. The fault is set on every
 * failure. fsmap_open_tree() is the cheapest way to a map, and all that a live root needs.
 */
int predict_profile(struct fsmap *map, char *const *programs, size_t n_programs,
		    const struct predict_options *options, struct profile *ret,
		    struct fault *fault);
