/* Writes a list's files in order of first use, for a tool that packs an image. */
#pragma once

#include "blocklist/list.h"

enum sort_reader {
	SORT_FOR_MKSQUASHFS, /* its -sort */
	SORT_FOR_TAR,	     /* both its --files-from and its --exclude-from */
};

/* Warns of each name that the reader cannot take, and leaves it out. */
int sort_file_format(const struct list *list, enum sort_reader reader,
		     const struct message_sink *sink, char **ret, size_t *ret_bytes);
