/* Puts traced inodes and metadata blocks down to paths. */
#pragma once

#include "record/page_log.h"
#include "record/record.h"

/* Fills the profile, and the result's count of unnamed files, from a sealed log. */
int name_traced_pages(struct page_log *log, const struct settings *settings,
		      const char *state_folder, struct profile *profile,
		      struct record_result *result, struct fault *fault);
