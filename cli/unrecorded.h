/* Prefetch for a program that has no list, from its ELF headers, while it starts. */
#pragma once

/* The program is a path or a name in PATH. Returns when all reads have been asked for. */
int unrecorded_prefetch(char *program);
