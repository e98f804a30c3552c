/* A list for a program that has none, from its ELF headers, made while the program starts. */
#pragma once

#include "blocklist/list.h"
#include "system/settings.h"

/* program is a path or a name in PATH. Also starts reading small files, if their disk rotates. */
int predict_program_list(char *program, const struct settings *settings, struct list *ret,
			 struct fault *fault);
