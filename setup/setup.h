/* The files that switch bootwarm on in a root: a generator's configuration and the unit links. */
#pragma once

#include "system/root.h"

#define RECORD_UNIT_LINK "/etc/systemd/system/sysinit.target.wants/bootwarm-record.service"

/* True if all the files exist, for the generator that is in use. */
bool setup_is_enabled(const struct root *root);

/* True if any of the files exists, for any generator. */
bool setup_has_any_file(const struct root *root);

/* Logs each part of bootwarm that is not installed in the root, and returns how many. */
unsigned setup_count_missing(const struct root *root, const struct message_sink *sink);

/* Both log any failure, and may be repeated. setup_remove() also cleans up after a failed add. */
int setup_add(const struct root *root, const struct message_sink *sink);
int setup_remove(const struct root *root, const struct message_sink *sink);
