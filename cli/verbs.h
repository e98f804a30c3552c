/* The verbs. Each reports its own failure, and returns 0 or a negative errno. */
#pragma once

#include "blocklist/util.h"

#define VERB_FOUND_STALE 3 /* the exit status too */

struct options {
	char **operands;
	size_t n_operands;
	const char *root, *image, *partition, *output; /* NULL if not given */
	bool json, no_rebuild, boot, hook, settle, wait, shutdown, exact, sort, sorted, embed,
		unbound, help, version;
};

int verb_enable(const struct options *options);
int verb_disable(const struct options *options);
int verb_status(const struct options *options);
int verb_reset(const struct options *options);
int verb_record(const struct options *options);
int verb_done(const struct options *options);
int verb_build(const struct options *options);
int verb_show(const struct options *options);
int verb_export(const struct options *options);
int verb_verify(const struct options *options);
int verb_refresh(const struct options *options);
int verb_replay(const struct options *options);
