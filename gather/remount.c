/* Changes single options of a mount. mount(2) would reset those that it is not given. */
#include "gather/remount.h"

#include "base/syscalls.h"

static int set_read_only(int mount_fd, bool read_only)
{
	return sys_reconfigure(mount_fd, read_only ? "ro" : "rw", NULL)
		       ?: sys_set_mount_read_only(mount_fd, read_only);
}

int remount_for_moving(int mount_fd, const struct move_facts *facts, struct remount *ret)
{
	*ret = (struct remount){
		.mount_fd = mount_fd,
		.was_read_only = move_facts_have_option(facts, "ro"),
		.ignored_write_errors = !move_facts_have_option(facts, "data_err=abort"),
	};
	return sys_reconfigure(mount_fd, "data_err", "abort")
		       ?: ret->was_read_only ? set_read_only(mount_fd, false)
					     : 0;
}

int remount_undo(const struct remount *remount)
{
	int r = remount->was_read_only ? set_read_only(remount->mount_fd, true) : 0;

	if (remount->ignored_write_errors)
		r = sys_reconfigure(remount->mount_fd, "data_err", "ignore") ?: r;
	return r;
}
