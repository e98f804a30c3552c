/* Lets the replayer start before /proc, /sys, /dev or /run is mounted. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "system/block_device.h"
#include "trace/trace.h"

/* To the worker, detaching these is like a root switch. Left mounted, they would fail init's. */
static struct {
	const char *folder, *type;
	bool is_borrowed;
} mounts[] = { { "/proc", "proc", false },
	       { "/sys", "sysfs", false },
	       { "/dev", "devtmpfs", false } };

/* In a chroot, the kernel's file systems would be those of another system's boot. */
static bool may_mount(void)
{
	return sys_is_mount_root("/");
}

/* Follows links, and is true for any folder of the mount. */
static bool is_mounted(const char *folder)
{
	struct stat status, root;

	return stat(folder, &status) == 0 && stat("/", &root) == 0 && status.st_dev != root.st_dev;
}

static bool is_mounted_in_memory(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_PATH);
	uint32_t magic = filesystem_magic(fd);

	return is_mounted(folder) && (magic == TMPFS_MAGIC || magic == RAMFS_MAGIC);
}

void boot_borrow_mounts(bool in_initramfs)
{
	for (size_t i = 0; i < N_ELEMENTS(mounts); i++) {
		const char *folder = mounts[i].folder, *type = mounts[i].type;

		if (is_mounted(folder) || !may_mount())
			continue;
		if (in_initramfs)
			mkdir(folder, 0755);
		mounts[i].is_borrowed = mount(type, folder, type, MS_NOSUID, NULL) == 0;
	}
}

void boot_return_mounts(void)
{
	for (size_t i = 0; i < N_ELEMENTS(mounts); i++)
		if (mounts[i].is_borrowed)
			umount2(mounts[i].folder, MNT_DETACH);
}

/*
 * A tmpfs of our own on /run would be lost at a root switch, or covered by init's. There is only
 * one devtmpfs, so a folder in it is found again by every later run.
 */
const char *boot_choose_run_folder(void)
{
	if (!may_mount() || (is_mounted_in_memory("/run") && access(EARLY_RUN_FOLDER, F_OK) < 0))
		return RUN_FOLDER;
	return is_mounted_in_memory("/dev") ? EARLY_RUN_FOLDER : NULL;
}

void boot_attach(bool forced)
{
	if (!may_mount() || !(forced || is_mounted_in_memory("/run")))
		return;
	/* Not a link, since a sandboxed unit has a /dev of its own. */
	if (access(EARLY_RUN_FOLDER, F_OK) == 0 && !sys_is_mount_root(RUN_FOLDER)) {
		mkdir(RUN_FOLDER, 0755);
		mount(EARLY_RUN_FOLDER, RUN_FOLDER, NULL, MS_BIND, NULL);
	}
	if (access(GUARD_FIFO_PATH, F_OK) == 0)
		trace_mount(NULL);
}
