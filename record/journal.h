/*
 * Lists the hash tables at the head of an active journal. journald reads these megabytes on every
 * boot before it can append. The rest of a log is left out, since each boot reads other parts.
 */
#pragma once

#include "record/page_log.h"

bool journal_is_active(const char *path);

/* Lists the header and the hash tables, if the boot read them, and no log entry. */
int journal_add_index(const struct page_log *log, const struct traced_inode *journal,
		      const char *path, const char *real_path, struct profile *profile);
