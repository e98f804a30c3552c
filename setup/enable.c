/* The steps of enable and disable: check, change the files, rebuild, and roll back on failure. */
#include "setup/enable.h"

#include <unistd.h>

#include "blocklist/escape.h"
#include "fsmap/disk/probe.h"
#include "fsmap/mounts.h"
#include "record/record.h"
#include "setup/rebuild.h"
#include "setup/setup.h"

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

static void check_can_enable(const struct root *root, struct checks *checks)
{
	struct fault fault;

	if (!generator_find(root, &fault))
		check_failed(checks, "%s", fault.text);
	checks->n_failed += setup_count_missing(root, checks->sink);
	if (!root->running)
		return;
	/* Only root can open tracefs, so another user's failure says nothing about the kernel. */
	if (geteuid() == 0 && trace_check_kernel(&fault) < 0)
		check_failed(checks, "this kernel cannot record: %s", fault.text);
	check_root_filesystem(checks);
}

/* images is NULL for no rebuild. */
static int change_or_roll_back(const struct root *root, bool enable,
			       const struct boot_images *images, const struct message_sink *sink)
{
	/* Rolling back a repeated enable would disable a system that was enabled. */
	bool may_undo = !enable || !setup_has_any_file(root), images_restored = true;
	int r = (enable ? setup_add : setup_remove)(root, sink);

	if (r == 0 && images)
		r = rebuild_images(root, images, enable, &images_restored, sink);
	if (r == 0)
		return 0;
	if ((may_undo && (enable ? setup_remove : setup_add)(root, sink) < 0) || !images_restored)
		return sink_error(sink, r,
				  "not every change could be taken back; fix the faults above and "
				  "run this again before you reboot");
	return sink_error(sink, r, "%sfix the fault above and run this again",
			  may_undo ? "the changes were taken back; " : "");
}

static int check_and_change(const struct root *root, bool enable, bool rebuild,
			    const struct message_sink *sink)
{
	AUTO(boot_images_done) struct boot_images images = { 0 };
	struct checks checks = { .sink = sink };

	if (geteuid() != 0 && (root->running || rebuild))
		check_failed(&checks, "changing the boot needs privilege; run this as root");
	if (enable)
		check_can_enable(root, &checks);
	if (rebuild)
		boot_images_find(root, &images, &checks);
	if (checks.n_failed > 0)
		return sink_error(sink, -ECANCELED,
				  "nothing was changed, because of the fault%s above",
				  plural(checks.n_failed));
	return change_or_roll_back(root, enable, rebuild ? &images : NULL, sink);
}

int setup_enable(const struct root *root, bool rebuild, const struct message_sink *sink)
{
	return check_and_change(root, true, rebuild, sink);
}

int setup_disable(const struct root *root, bool rebuild, const struct message_sink *sink)
{
	/* An unsupported generator may have taken over since enable. Leave its images alone. */
	bool has_generator = generator_find(root, NULL);

	if (!setup_has_any_file(root))
		return WAS_NOT_ENABLED;
	return check_and_change(root, false, rebuild && has_generator, sink)
		       ?: has_generator ? DISABLED
					: DISABLED_WITHOUT_GENERATOR;
}

bool setup_has_systemd(const struct root *root)
{
	return root_has(root, "/usr/lib/systemd/systemd") || root_has(root, "/lib/systemd/systemd");
}
