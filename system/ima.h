/* Detects IMA, which reads a whole file when root opens it. Under IMA a replay opens no files. */
#pragma once

#include "base/util.h"

#define IMA_TEXT "IMA checks the files that root opens, so only metadata is prefetched"

/* Whether kernel options, or a policy's rules, make IMA act on opening. Either may be NULL. */
bool ima_is_asked_for(const char *cmdline, const char *policy);

/* Also true if the system at root_fd (or -1) has a policy that it has yet to load. */
bool ima_checks_opens(int root_fd);
