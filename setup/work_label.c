#include "setup/work_label.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "setup/initramfs.h"

#define DRACUT_CONTEXT "system_u:object_r:dpkg_script_tmp_t:s0"
#define INITRAMFS_TOOLS_CONTEXT "system_u:object_r:bootloader_tmp_t:s0"

/* Root could set a label that the policy lacks, but it would count as none. */
static bool policy_has(const char *context)
{
	AUTO_CLOSE int fd = open("/sys/fs/selinux/context", O_RDWR | O_CLOEXEC);

	return fd >= 0 && write_all(fd, context, strlen(context) + 1) >= 0;
}

void label_work_folder(const struct root *root, const char *folder)
{
	const char *context =
		initramfs_is_made_by_dracut(root) ? DRACUT_CONTEXT : INITRAMFS_TOOLS_CONTEXT;
	AUTO_CLOSE int fd = root_open_path(root, folder, O_RDONLY | O_DIRECTORY);

	if (policy_has(context) &&
	    fsetxattr(fd, "security.selinux", context, strlen(context) + 1, 0) == 0)
		setenv("TMPDIR", folder, true);
}
