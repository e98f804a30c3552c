/* Loads the figures of this boot from /run, and those of earlier boots from the state folder. */
#include "status/measured.h"

#include <inttypes.h>
#include <string.h>

#include "system/paths.h"

static void describe_backoff(struct measured *measured)
{
	const uint64_t *state = measured->history.backoff.of;
	uint64_t n_left = MAX(state[BACKOFF_BOOTS_LEFT], 1);

	snprintf(measured->backoff_reason, sizeof(measured->backoff_reason),
		 "%s%s, since %s; the whole list is tried again after %" PRIu64 " boot%s",
		 measured->limit_bytes ? "prefetch is cut to " : "prefetch is paused",
		 measured->limit_bytes ? SIZE_TEXT(measured->limit_bytes) : "",
		 state[BACKOFF_CAUSE] == BACKOFF_SLOWER
			 ? "recent boots were slower with it than without"
			 : "in recent boots much of it was evicted before use",
		 n_left, plural(n_left));
}

void measured_load_boot(struct measured *measured, const struct root *root)
{
	AUTO_FREE char *figures = NULL, *most_missed = NULL;

	measured->has_boot = root_read_text(root, FIGURES_PATH, &figures) >= 0;
	if (measured->has_boot)
		measured->boot = figures_parse(figures);
	measured->has_most_missed =
		root_read_text(root, MOST_MISSED_PATH, &most_missed) >= 0 &&
		profile_parse(&measured->most_missed, most_missed, strlen(most_missed), NULL) >= 0;
}

void measured_load_history(struct measured *measured, const struct root *root,
			   const struct boot_facts *facts)
{
	struct state_paths state = state_find(root, facts->settings);

	measured->history = history_load(root, &state);
	measured->backing_off = boot_read_limit(facts, root->fd, &measured->limit_bytes);
	if (measured->backing_off)
		describe_backoff(measured);
}

void measured_done(struct measured *measured)
{
	profile_done(&measured->most_missed);
}
