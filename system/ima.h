/* IMA reads and measures a whole file when root opens it. bootwarm then opens no listed file. */
#pragma once

#include "base/util.h"

#define IMA_TEXT "IMA checks the files that root opens, so only metadata is prefetched"

/* Whether kernel options, or a policy's rules, make IMA act on opening. Either may be NULL. */
bool ima_is_asked_for(const char *cmdline, const char *policy);

/* For the running kernel, also if the system at root_fd has yet to load its policy. It may be -1.
 */
bool ima_checks_opens(int root_fd);
