/* The cases in which EXT4_IOC_MOVE_EXT can lose data, or is not known to keep it. */
#include "gather/refusal.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "system/ima.h"
#include "system/kernel_files.h"
#include "system/kernel_version.h"

/* Offsets in the superblock, and their bits. libext2fs, which names them, needs glibc. */
enum {
	LOG_BLOCK_SIZE_AT = 0x18,
	STATE_AT = 0x3a,
	COMPAT_AT = 0x5c,
	INCOMPAT_AT = 0x60,
	RO_COMPAT_AT = 0x64,
	ERROR_COUNT_AT = 0x194,
};
#define STATE_ERRORS 0x2
#define COMPAT_JOURNAL 0x4
#define COMPAT_FAST_COMMIT 0x400
#define INCOMPAT_EXTENTS 0x40
#define RO_COMPAT_BIGALLOC 0x200

/* Earlier kernels can free a block twice, or keep a stale extent after a failed split. */
static const struct kernel_fix move_fixes = { .in_6_1 = 191, .in_6_12 = 75, .major = 7 };

static uint32_t field_at(const struct move_facts *facts, size_t offset)
{
	const uint8_t *bytes = facts->superblock + offset;

	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

bool move_facts_have_option(const struct move_facts *facts, const char *option)
{
	for (struct text rest = text_of(facts->options); rest.at < rest.end;)
		if (text_is(text_take_line(&rest), option))
			return true;
	return false;
}

const char *move_refusal(const struct move_facts *facts)
{
	if (!(field_at(facts, COMPAT_AT) & COMPAT_JOURNAL))
		return "the root has no journal, so a power cut could lose data";
	if (field_at(facts, COMPAT_AT) & COMPAT_FAST_COMMIT)
		return "the root has the feature fast_commit, with which a power cut could lose "
		       "data";
	if (!(field_at(facts, INCOMPAT_AT) & INCOMPAT_EXTENTS))
		return "the root has no extents, and the kernel moves only those";
	if (field_at(facts, RO_COMPAT_AT) & RO_COMPAT_BIGALLOC)
		return "the root has the feature bigalloc, with which the kernel moves nothing";
	if (KIB << (field_at(facts, LOG_BLOCK_SIZE_AT) & 0xf) != facts->page_bytes)
		return "the root's blocks are not the size of the kernel's pages";
	if ((field_at(facts, STATE_AT) & STATE_ERRORS) || field_at(facts, ERROR_COUNT_AT) > 0)
		return "the root has errors; check it with e2fsck";
	if (!move_facts_have_option(facts, "data=ordered"))
		return "the root is not mounted with data=ordered";
	if (!move_facts_have_option(facts, "barrier"))
		return "the root is mounted with nobarrier, so a power cut could lose data";
	if (move_facts_have_option(facts, "errors=panic"))
		return "the root is mounted with errors=panic, so a write error would stop the "
		       "kernel";
	if (facts->has_ima_policy)
		return "an IMA policy is in force, which a write open would violate";
	if (!kernel_has_fix(facts->kernel_release, facts->kernel_version, move_fixes))
		return "this kernel is not known to have the fixes to ext4 that a move needs; they "
		       "are in Linux 6.1 from 6.1.191, in 6.12 from 6.12.75, and from 7.0 on";
	return NULL;
}

/* The folder in /proc has the kernel's name for the device, as its folder in sysfs does. */
static int read_mount_options(const struct kernel_fds *fds, dev_t device, struct move_facts *facts)
{
	AUTO_FREE char *options = NULL;
	char path[320], target[256];
	ssize_t n_bytes;

	snprintf(path, sizeof(path), "dev/block/%u:%u", (unsigned)major(device),
		 (unsigned)minor(device));
	n_bytes = readlinkat(fds->sys_fd, path, target, sizeof(target) - 1);
	if (n_bytes < 0)
		return -errno;
	target[n_bytes] = '\0';
	snprintf(path, sizeof(path), "/proc/fs/ext4%s/options", strrchr(target, '/') ?: "");
	options = read_small_file(AT_FDCWD, path);
	snprintf(facts->options, sizeof(facts->options), "%s", options ?: "");
	return options ? 0 : -ENOENT;
}

int move_open_root(const struct kernel_fds *fds, int root_fd, const struct list *list,
		   struct listed_mount *mount, struct move_facts *ret, struct fault *fault)
{
	static struct utsname kernel;
	const char *refusal;

	if (listed_mount_open(fds, root_fd, list, 0, mount) < 0)
		return fault_set(fault, -ESTALE, "the list was made for another file system");
	if (mount->magic != EXT4_SUPER_MAGIC)
		return fault_set(fault, -EOPNOTSUPP, "the root is not ext4");
	if (mount->var_fd >= 0)
		return fault_set(fault, -EROFS,
				 "the root is an OSTree deployment, whose files are read-only");
	uname(&kernel);
	*ret = (struct move_facts){ .kernel_release = kernel.release,
				    .kernel_version = kernel.version,
				    .page_bytes = getpagesize(),
				    .has_ima_policy = ima_checks_opens(root_fd) };
	if (pread(mount->device_fd, ret->superblock, EXT_SUPERBLOCK_BYTES, KIB) !=
	    EXT_SUPERBLOCK_BYTES)
		return fault_set(fault, -EOPNOTSUPP, "the root's device cannot be read");
	if (read_mount_options(fds, block_device_of_mount(fds, mount->mount_fd), ret) < 0)
		return fault_set(fault, -EOPNOTSUPP,
				 "the root's mount options cannot be read in /proc");
	refusal = move_refusal(ret);
	return refusal ? fault_set(fault, -EOPNOTSUPP, "%s", refusal) : 0;
}
