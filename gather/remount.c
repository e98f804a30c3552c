/* Changes two options of a mount. mount(2) would reset the flags that it is not given. */
#include "gather/remount.h"

#include "base/syscalls.h"

/* Always says "ro" or "rw": ext4 takes a change that has neither for "rw". */
static int reconfigure(int mount_fd, bool read_only, const char *on_write_error)
{
	return sys_reconfigure(mount_fd, read_only ? "ro" : "rw", "data_err", on_write_error);
}

int remount_for_moving(int mount_fd, const struct move_facts *facts, struct remount *ret)
{
	*ret = (struct remount){
		.mount_fd = mount_fd,
		.was_read_only = move_facts_have_option(facts, "ro"),
		.on_write_error =
			move_facts_have_option(facts, "data_err=abort") ? "abort" : "ignore",
	};
	return reconfigure(mount_fd, false, "abort")
		       ?: ret->was_read_only ? sys_set_mount_read_only(mount_fd, false)
					     : 0;
}

int remount_undo(const struct remount *remount)
{
	return reconfigure(remount->mount_fd, remount->was_read_only, remount->on_write_error)
		       ?: remount->was_read_only ? sys_set_mount_read_only(remount->mount_fd, true)
						 : 0;
}
