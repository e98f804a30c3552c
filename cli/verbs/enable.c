/* The enable and disable verbs. */
#include "setup/enable.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "upkeep/state.h"

#define REBUILD_REMINDER                                                                           \
	"The initramfs is unchanged: this takes effect once it, or the UKI that holds it, is "     \
	"rebuilt."

int verb_enable(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int r = root_open_or_log(options->root, &root)
			?: setup_enable(&root, !options->no_rebuild, &stderr_sink);

	if (r < 0)
		return r;
	puts("bootwarm is enabled. A boot with no list is recorded, and later ones are "
	     "prefetched.");
	if (!setup_has_systemd(&root))
		log_note("warning: systemd is not installed, so nothing will save a recording; "
			 "have your init start 'bootwarm record --boot' early in the background, "
			 "and run 'bootwarm done --settle' and 'bootwarm refresh --boot' last");
	if (options->no_rebuild)
		puts(REBUILD_REMINDER);
	return 0;
}

static void mention_kept_list(const struct root *root)
{
	struct state_paths state;
	struct settings settings;

	root_settings_or_warn(root, &settings);
	state = state_find(root, &settings);
	if (root_has(root, state.list))
		printf("The list %s is kept; 'bootwarm reset' removes it.\n", ESCAPED(state.list));
}

int verb_disable(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int r = root_open_or_log(options->root, &root)
			?: setup_disable(&root, !options->no_rebuild, &stderr_sink);

	if (r < 0)
		return r;
	if (r == WAS_NOT_ENABLED) {
		puts("bootwarm is not enabled, so there is nothing to undo.");
		return 0;
	}
	puts("bootwarm is disabled.");
	if (options->no_rebuild)
		puts(REBUILD_REMINDER);
	else if (r == DISABLED_WITHOUT_GENERATOR)
		puts("The initramfs is unchanged, since dracut or initramfs-tools no longer makes "
		     "it.");
	mention_kept_list(&root);
	return 0;
}
