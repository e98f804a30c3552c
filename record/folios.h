/*
 * The page cache holds files in folios of 2^order pages. Where one fault maps a whole folio, its
 * other pages are used with no event, so all of them have to count as used.
 */
#pragma once

#include "record/page_log.h"

/* Linux does so from 6.18. Before, it maps a folio whole only if that is a huge page. */
bool folios_are_mapped_whole(const char *kernel_release);

/* For a sealed log, by the folios that the trace saw enter the cache. */
void folios_spread_use(struct page_log *log);

/*
 * The same for one file, by the folios that the cache holds now. No event shows those that were
 * there before a command began, or the huge pages that khugepaged makes. path is NULL if the file
 * may not be opened.
 */
void folios_spread_cached_use(struct page_log *log, const struct traced_inode *inode,
			      const char *path, uint64_t size_bytes);
