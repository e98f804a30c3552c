/* A list for a program that has none, from its ELF headers, made while the program starts. */
#pragma once

#include "blocklist/list.h"
#include "system/settings.h"

/*
 * program is a path or a name in PATH, on the running system. On a rotating disk, small files are
 * read at once, as they are found. The fault is set on failure.
 */
int predict_program_list(char *program, const struct settings *settings, struct list *ret,
			 struct fault *fault);
