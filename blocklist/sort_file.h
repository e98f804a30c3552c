/* Writes the sort file that makes mksquashfs pack a list's files in order of first use. */
#pragma once

#include "blocklist/list.h"

/* Warns of each path that a sort file cannot hold. Fails only when out of memory. */
int sort_file_format(const struct list *list, const struct message_sink *sink, char **ret,
		     size_t *ret_bytes);
