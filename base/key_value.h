/* KEY=VALUE settings, in files and on the kernel command line. */
#pragma once

#include "base/text.h"

struct key_value {
	struct text whole; /* as it was written */
	struct text key, value;
	bool has_value; /* there is an "=" */
};

/* Splits at the first "=", and trims both sides. */
struct key_value key_value_split(struct text text);

/* The last value of a key in lines of KEY=VALUE, or an empty text. lines may be NULL. */
struct text key_value_find(const char *lines, const char *key);

/* Takes the next option as the kernel does: quotes protect spaces and are dropped. */
bool kernel_option_next(struct text *cmdline, struct key_value *ret);
