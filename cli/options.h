/* The verbs. Each reports its own failure, and returns 0 or a negative errno. */
#pragma once

#include "base/util.h"
#include "cli/module.h"

/* These are exit statuses too. */
#define VERB_BAD_USAGE 2
#define VERB_FOUND_STALE 3
#define VERB_NEEDS_ATTENTION VERB_FOUND_STALE

/* As typed, or NULL. */
struct model_options {
	const char *disk, *transfer, *per_command, *parallel, *rpm, *seek, *stroke, *look_ahead,
		*read_ahead, *probes;
};

struct options {
	char **operands;
	size_t n_operands;
	const char *root, *image, *partition, *output, *name, *user; /* NULL if not given */
	struct model_options model;
	bool json, check, no_rebuild, boot, hook, settle, wait, shutdown, exact, sort, sorted,
		embed, unbound, help, version;
};

MODULE_EXPORT int verb_enable(const struct options *options);
MODULE_EXPORT int verb_disable(const struct options *options);
MODULE_EXPORT int verb_status(const struct options *options);
MODULE_EXPORT int verb_reset(const struct options *options);
MODULE_EXPORT int verb_record(const struct options *options);
MODULE_EXPORT int verb_done(const struct options *options);
MODULE_EXPORT int verb_build(const struct options *options);
MODULE_EXPORT int verb_show(const struct options *options);
MODULE_EXPORT int verb_export(const struct options *options);
MODULE_EXPORT int verb_verify(const struct options *options);
MODULE_EXPORT int verb_refresh(const struct options *options);
MODULE_EXPORT int verb_replay(const struct options *options);
int verb_run(const struct options *options);
MODULE_EXPORT int verb_predict(const struct options *options);
MODULE_EXPORT int verb_simulate(const struct options *options);
MODULE_EXPORT int verb_report(const struct options *options);
