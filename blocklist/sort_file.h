/* Writes a list's files in order of first use, for a tool that packs an image. */
#pragma once

#include "blocklist/list.h"

enum sort_reader {
	SORT_FOR_MKSQUASHFS, /* its -sort */
	SORT_FOR_TAR,	     /* both its --files-from and its --exclude-from */
};

/* For the files in a folder, by their paths from there. Warns of names that cannot be written. */
int sort_file_format(const struct list *list, enum sort_reader reader, const char *folder,
		     const struct message_sink *sink, char **ret, size_t *ret_bytes);
