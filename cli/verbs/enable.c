/* The enable and disable verbs. */
#include "setup/enable.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "upkeep/state.h"

#define REBUILD_REMINDER                                                                           \
	"The initramfs is unchanged: this takes effect once it, or the UKI that holds it, is "     \
	"rebuilt."

static void explain_start_by_init(const struct root *root, const struct setup *setup)
{
	char replayer[PATH_MAX];

	printf("There is no initramfs generator, so init starts the replayer, through %s.\n"
	       "That is later than the initramfs: what the boot reads before is not prefetched.\n",
	       setup_start_path(setup));
	if (init_find_replayer(root, replayer))
		printf("In a hand-made initramfs that mounts the root at /newroot, put this line "
		       "just before switch_root:\n  /newroot%s /newroot || true\n",
		       ESCAPED(replayer));
}

int verb_enable(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int r = root_open_or_log(options->root, &root)
			?: setup_enable(&root, !options->no_rebuild, &stderr_sink);
	struct setup setup;

	if (r < 0)
		return r;
	setup = setup_find(&root);
	printf("bootwarm is enabled. %s\n",
	       setup.only_replayer
		       ? "Only the replayer is installed, so ship a list from 'bootwarm build'."
		       : "A boot with no list is recorded, and later ones are prefetched.");
	if (setup.init == INIT_UNKNOWN)
		log_note("warning: this system's init is not one that bootwarm knows, so nothing "
			 "will "
			 "save a recording; have it start 'bootwarm record --boot' early in the "
			 "background, and run 'bootwarm done --settle' and 'bootwarm refresh "
			 "--boot' last");
	if (!setup.generator)
		explain_start_by_init(&root, &setup);
	else if (options->no_rebuild)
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
	if (r == DISABLED_IN_INIT)
		puts("If a hand-made initramfs runs the replayer, take that line out too.");
	else if (options->no_rebuild)
		puts(REBUILD_REMINDER);
	else if (r == DISABLED_WITHOUT_GENERATOR)
		puts("The initramfs is unchanged, since dracut or initramfs-tools no longer makes "
		     "it.");
	mention_kept_list(&root);
	return 0;
}
