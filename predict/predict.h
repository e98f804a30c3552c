/* Predicts a profile of what starting a program reads, from ELF headers. Nothing is run. */
#pragma once

#include "predict/predict_options.h"

/*
 * Gives a normalized profile with no times. A program is a path or a name in PATH, and may be a
 * script or a shared object. Returns how many programs were skipped. The fault is set on every
 * failure. fsmap_open_tree() is the cheapest way to a map, and all that a live root needs.
 */
int predict_profile(struct fsmap *map, char *const *programs, size_t n_programs,
		    const struct predict_options *options, struct profile *ret,
		    struct fault *fault);
