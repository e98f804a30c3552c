/* Runs a root's own programs inside that root. */
#pragma once

#include "base/sink.h"
#include "system/root.h"

/* A list of strings that ends with NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

bool root_find_program(const struct root *root, const char *name, char path[PATH_MAX]);
#define root_has_program(root, name) root_find_program(root, name, (char[PATH_MAX]){ 0 })

/*
 * Logs any failure. environment holds extra NAME=VALUE settings, and may be NULL.
 * If ret_output is NULL, the program's standard output goes to our standard error.
 */
int root_run(const struct root *root, const char *const *arguments, const char *const *environment,
	     char **ret_output, const struct message_sink *sink);
