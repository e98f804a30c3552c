/* Prefetch for a program that has no list, from its ELF headers, while it starts. */
#pragma once

#include "cli/module.h"

/* The program is a path or a name in PATH. Returns when all reads have been asked for. */
MODULE_EXPORT void predicted_prefetch(char *program);
