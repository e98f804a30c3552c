/* Runs a root's own programs inside that root. */
#pragma once

#include "system/root.h"

/* A list of strings that ends with NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

bool root_find_program(const struct root *root, const char *name, char path[PATH_MAX]);

/*
 * Reports its own failure. environment holds further NAME=VALUE settings, and may be NULL.
 * Without ret_output, the program's output joins our messages.
 */
int root_run(const struct root *root, const char *const *arguments, const char *const *environment,
	     char **ret_output);
