/* The CONFIG_ options that the running kernel turns out to lack. */
#pragma once

#include "system/root.h"

enum kernel_need {
	NEED_TO_REPLAY,
	NEED_TO_RECORD,
	NEED_FOR_EXACT,
	NEED_TO_MEASURE,
};

struct kernel_option {
	const char *name;
	enum kernel_need need;
};

struct missing_options {
	struct kernel_option items[16]; /* in the order of enum kernel_need */
	size_t n_items;
};

/* Tries each feature, since few kernels show their configuration. The root gives /proc and /sys. */
struct missing_options kernel_find_missing_options(const struct root *root);

/* As "replaying". */
const char *kernel_need_text(enum kernel_need need);
