/* The steps of enable and disable: check, change the files, rebuild, and roll back on failure. */
#include "setup/enable.h"

#include <unistd.h>

#include "blocklist/escape.h"
#include "fsmap/disk/probe.h"
#include "fsmap/mounts.h"
#include "record/record.h"
#include "setup/inittab.h"
#include "setup/ostree.h"
#include "setup/rebuild.h"

/* An upper layer that cannot be seen is assumed to be on a disk; each boot checks that again. */
static void check_overlay(const struct mounts *mounts, struct checks *checks)
{
	const char *upper = mounts->items[0].upper_folder;
	const struct mount_info *holder = upper ? mounts_find(mounts, upper) : NULL;

	if (!holder || (holder != mounts->items && !holder->device_path))
		check_failed(
			checks,
			"the root is an overlay that keeps no changes on a disk; boot without "
			"the overlay and run this again, or set up its lower layer with --root");
}

static void check_root_filesystem(struct checks *checks)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	int r = mounts_load("/", &mounts);

	if (r < 0)
		check_failed(checks,
			     "cannot tell what / is mounted from (%s); to set up a chroot, run "
			     "this outside it with --root",
			     error_text(r));
	else if (strcmp(mounts.items[0].type, "overlay") == 0)
		check_overlay(&mounts, checks);
	else if (!mounts.items[0].local_disk)
		check_failed(checks,
			     "the root file system is %s, not on a local disk, so there are no "
			     "blocks to prefetch; to set up another system, use --root",
			     ESCAPED(mounts.items[0].type));
	else if (!type_is_ext(mounts.items[0].type))
		sink_send(checks->sink,
			  "the root file system is %s: its file data is prefetched, but not its "
			  "metadata",
			  ESCAPED(mounts.items[0].type));
}

/* An inittab of ours would replace all of BusyBox's defaults, such as its shell on the console. */
static struct setup refuse_without_inittab(struct setup setup, struct checks *checks)
{
	check_failed(checks,
		     "BusyBox's init has no " INITTAB_PATH
		     " to add the replayer to; write one with "
		     "the line '::sysinit:/etc/init.d/rcS', or have rcS run /etc/init.d/S*");
	return setup;
}

/*
 * A system that boots from an initramfs and has no generator has most likely lost it. Its user
 * gains more by installing it again than by a start from init, so that takes --no-rebuild.
 */
static struct setup choose_setup(const struct root *root, bool rebuild, struct checks *checks)
{
	const struct generator *generator = NULL;
	char image[PATH_MAX];
	struct fault fault;
	int r = generator_search(root, &generator, &fault);
	const struct setup setup = setup_with(root, generator);

	if (r == 0)
		return setup;
	if (r != -ENOENT)
		check_failed(checks, "%s", fault.text);
	else if (setup.init == INIT_UNKNOWN && !root_has_entry(root, INITTAB_PATH) &&
		 root_has(root, "/etc/init.d/rcS") && !root_has_program(root, "insserv"))
		return refuse_without_inittab(setup, checks);
	else if (setup.init == INIT_UNKNOWN)
		check_failed(checks,
			     "%s. With none, init can start the replayer, but this system has "
			     "neither systemd, a BusyBox inittab nor an rcS that runs S* scripts",
			     fault.text);
	else if (rebuild && boot_images_find_any(root, image, checks))
		check_failed(
			checks,
			"%s cannot be rebuilt, since %s, or use --no-rebuild to have init start "
			"the replayer, which is later",
			ESCAPED(image), fault.text);
	else
		return setup;
	return setup_with(root, generator_find_or_default(root));
}

static void check_can_enable(const struct root *root, const struct setup *setup,
			     struct checks *checks)
{
	struct fault fault;

	checks->n_failed += setup_count_missing(root, setup, checks->sink);
	checks->n_failed += setup_count_in_the_way(root, setup, checks->sink);
	if (!root->running)
		return;
	/* Only root can open tracefs, so another user's failure says nothing about the kernel. */
	if (geteuid() == 0 && trace_check_kernel(&fault) < 0)
		check_failed(checks, "this kernel cannot record: %s", fault.text);
	check_root_filesystem(checks);
}

/* images is NULL for no rebuild. */
static int change_or_roll_back(const struct root *root, const struct setup *setup, bool enable,
			       const struct boot_images *images, const struct message_sink *sink)
{
	/* Rolling back a repeated enable would disable a system that was enabled. */
	bool may_undo = !enable || !setup_has_any_file(root), images_restored = true;
	int r = enable ? setup_add(root, setup, sink) : setup_remove(root, sink);

	if (r == 0 && images)
		r = rebuild_images(root, images, enable, &images_restored, sink);
	if (r == 0)
		return 0;
	if ((may_undo && (enable ? setup_remove(root, sink) : setup_add(root, setup, sink)) < 0) ||
	    !images_restored)
		return sink_error(sink, r,
				  "not every change could be taken back; fix the faults above and "
				  "run this again before you reboot");
	return sink_error(sink, r, "%sfix the fault above and run this again",
			  may_undo ? "the changes were taken back; " : "");
}

static int check_and_change(const struct root *root, const struct setup *setup, bool enable,
			    bool rebuild, struct checks *checks)
{
	AUTO(boot_images_done) struct boot_images images = { 0 };

	if (geteuid() != 0 && (root->running || rebuild))
		check_failed(checks, "changing the boot needs privilege; run this as root");
	if (ostree_allows_setup(root, enable, rebuild, checks)) {
		if (enable)
			check_can_enable(root, setup, checks);
		if (rebuild)
			boot_images_find(root, &images, checks);
	}
	if (checks->n_failed > 0)
		return sink_error(checks->sink, -ECANCELED,
				  "nothing was changed, because of the fault%s above",
				  plural(checks->n_failed));
	return change_or_roll_back(root, setup, enable, rebuild ? &images : NULL, checks->sink);
}

int setup_enable(const struct root *root, bool rebuild, const struct message_sink *sink)
{
	struct checks checks = { .sink = sink };
	const struct setup setup = choose_setup(root, rebuild, &checks);

	return check_and_change(root, &setup, true, rebuild && setup.generator, &checks);
}

int setup_disable(const struct root *root, bool rebuild, const struct message_sink *sink)
{
	/* An unsupported generator may have taken over since enable. Leave its images alone. */
	bool has_generator = generator_find(root, NULL);
	const struct setup setup = setup_find(root);
	struct checks checks = { .sink = sink };
	int r;

	if (!setup_has_any_file(root))
		return WAS_NOT_ENABLED;
	r = check_and_change(root, &setup, false, rebuild && has_generator, &checks);
	if (r < 0 || has_generator)
		return r ?: DISABLED;
	return setup.generator ? DISABLED_WITHOUT_GENERATOR : DISABLED_IN_INIT;
}
