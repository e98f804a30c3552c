/*
 * Counts all pages of a mapped folio as used. The page cache holds files in folios of 2^order
 * pages. Where one fault maps a whole folio, the use of its other pages has no event.
 */
#pragma once

#include "record/page_log.h"

/* True from Linux 6.18. Earlier kernels map a folio whole only if it is a huge page. */
bool folios_are_mapped_whole(const char *kernel_release);

/* Spreads use over the folios that the trace saw enter the cache. The log must be sealed. */
void folios_spread_use(struct page_log *log);

/*
 * Spreads one file's use over the folios that the cache holds now. No event shows those cached
 * before a command began, or the huge pages of khugepaged. path is NULL if it may not be opened.
 */
void folios_spread_cached_use(struct page_log *log, const struct traced_inode *inode,
			      const char *path, uint64_t size_bytes);

/* True if some of a file's pages count as used only because their folio was mapped. */
bool folios_hide_use(const struct traced_inode *inode);
