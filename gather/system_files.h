/* Tells which files a gathering may move. */
#pragma once

#include "blocklist/list.h"

/* A new array that says for each file whether it moves on a running system, or NULL. */
bool *system_files_of(const struct list *list);

/* True for the first page of a swap file, whose address a kernel option may hold. */
bool is_swap_header(const void *bytes, size_t n_bytes);
