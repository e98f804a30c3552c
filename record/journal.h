/*
 * Logs are not listed, since the next boot reads other parts of them or none. But before journald
 * can append to its journal it reads the hash tables at its head: megabytes, on every boot.
 */
#pragma once

#include "record/page_log.h"

bool journal_is_active(const char *path);

/* Lists the header and the hash tables, if the boot read them, and no log entry. */
int journal_add_index(const struct page_log *log, const struct traced_inode *journal,
		      const char *path, struct profile *profile);
