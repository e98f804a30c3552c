/* The enable and disable verbs: check, change, rebuild, and go back if that fails. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/paths.h"
#include "setup/boot_images.h"
#include "setup/initramfs.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "setup/rebuild.h"
#include "setup/setup.h"
#include "upkeep/state.h"
#include "cli/options.h"
#include "fsmap/mounts.h"
#include "record/record.h"
#include "system/locate.h"

#define REBUILD_REMINDER                                                                           \
	"The initramfs is unchanged: this takes effect once it, or the UKI that holds it, is "     \
	"rebuilt."

/* Each check reports what it finds and returns how many faults, so that one run names them all. */

static unsigned check_privilege(const struct root *root, bool rebuild)
{
	if (geteuid() == 0 || (!root->running && !rebuild))
		return 0;
	log_note("changing the boot needs privilege; run this as root");
	return 1;
}

static unsigned check_generator(const struct root *root)
{
	struct fault fault;

	if (initramfs_find_generator(root, &fault) >= 0)
		return 0;
	log_note("%s", fault.text);
	return 1;
}

static unsigned check_kernel(void)
{
	struct fault fault;

	/* To anyone else tracefs is closed, which says nothing about the kernel. */
	if (geteuid() != 0 || record_check_kernel(&fault) >= 0)
		return 0;
	log_note("this kernel cannot record: %s", fault.text);
	return 1;
}

/* An upper layer that is out of sight is taken to be on a disk: each boot checks that again. */
static unsigned check_overlay(const struct mounts *mounts)
{
	const char *upper = mounts->items[0].upper_folder;
	const struct mount_info *holder = upper ? mounts_find(mounts, upper) : NULL;

	if (holder && (holder == mounts->items || holder->device_path))
		return 0;
	log_note("the root is an overlay that keeps no changes on a disk; boot without the overlay "
		 "and run this again, or set up its lower layer with --root");
	return 1;
}

static unsigned check_root_kind(void)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	int r = mounts_load("/", &mounts);
	const char *type;

	if (r < 0) {
		log_note("cannot tell what / is mounted from (%s); to set up a chroot, run this "
			 "outside it with --root",
			 error_text(r));
		return 1;
	}
	type = mounts.items[0].type;
	if (strcmp(type, "overlay") == 0)
		return check_overlay(&mounts);
	if (!mounts.items[0].local_disk) {
		log_note("the root file system is %s, not on a local disk, so there are no blocks "
			 "to prefetch; to set up another system, use --root",
			 ESCAPED(type));
		return 1;
	}
	if (strcmp(type, "ext2") != 0 && strcmp(type, "ext3") != 0 && strcmp(type, "ext4") != 0)
		log_note("the root file system is %s: its file data is prefetched, but not its "
			 "metadata",
			 ESCAPED(type));
	return 0;
}

/* No fault: such a system still replays, and its own init can start the recorder. */
static void warn_without_systemd(const struct root *root)
{
	if (!root_has(root, "/usr/lib/systemd/systemd") && !root_has(root, "/lib/systemd/systemd"))
		log_note("warning: systemd is not installed, so nothing will save a recording; "
			 "have your init start 'bootwarm record --boot' early in the background, "
			 "and run 'bootwarm done --settle' and 'bootwarm refresh --boot' last");
}

static int refuse(unsigned n_faults)
{
	return log_error(-ECANCELED, "nothing was changed, because of the %s above",
			 n_faults == 1 ? "fault" : "faults");
}

/* images is NULL for no rebuild. */
static int change_setup(const struct root *root, bool enable, const struct boot_images *images)
{
	/* A repeated enable has nothing to go back to. */
	bool may_undo = !enable || !setup_has_traces(root), images_restored = true;
	int r = enable ? setup_add(root) : setup_remove(root);

	if (r == 0 && images)
		r = rebuild_images(root, images, enable, &images_restored);
	if (r == 0)
		return 0;
	if ((may_undo && (enable ? setup_remove(root) : setup_add(root)) < 0) || !images_restored)
		return log_error(r, "not every change could be taken back; mend the faults above "
				    "and run this again before you reboot");
	if (!may_undo)
		return log_error(r, "mend the fault above and run this again");
	return log_error(r, "the changes were taken back; mend the fault above and run this again");
}

int verb_enable(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(boot_images_done) struct boot_images images = { 0 };
	bool rebuild = !options->no_rebuild;
	unsigned n_faults;
	int r;

	r = root_open_or_log(options->root, &root);
	if (r < 0)
		return r;
	n_faults = check_privilege(&root, rebuild);
	n_faults += check_generator(&root);
	n_faults += setup_count_missing(&root);
	if (root.running) {
		n_faults += check_kernel();
		n_faults += check_root_kind();
	}
	if (rebuild)
		n_faults += boot_images_find(&root, &images);
	if (n_faults > 0)
		return refuse(n_faults);

	r = change_setup(&root, true, rebuild ? &images : NULL);
	if (r < 0)
		return r;
	puts("bootwarm is enabled. A boot with no list is recorded, and later ones are "
	     "prefetched.");
	warn_without_systemd(&root);
	if (!rebuild)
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
	AUTO(boot_images_done) struct boot_images images = { 0 };
	unsigned n_faults;
	bool rebuild;
	int r;

	r = root_open_or_log(options->root, &root);
	if (r < 0)
		return r;
	if (!setup_has_traces(&root)) {
		puts("bootwarm is not enabled, so there is nothing to undo.");
		return 0;
	}
	/* If a generator that is not served has taken over since, its image is not ours to replace.
	 */
	rebuild = !options->no_rebuild && initramfs_find_generator(&root, NULL) >= 0;
	n_faults = check_privilege(&root, rebuild);
	if (rebuild)
		n_faults += boot_images_find(&root, &images);
	if (n_faults > 0)
		return refuse(n_faults);

	r = change_setup(&root, false, rebuild ? &images : NULL);
	if (r < 0)
		return r;
	puts("bootwarm is disabled.");
	if (options->no_rebuild)
		puts(REBUILD_REMINDER);
	else if (!rebuild)
		puts("The initramfs is unchanged, since dracut or initramfs-tools no longer makes "
		     "it.");
	mention_kept_list(&root);
	return 0;
}
