/* Makes each page that a mapping touches fault by itself, so that its use can be seen. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/events.h"

#define DEBUGFS_PATH RUN_FOLDER "/debugfs"

/* The descriptor outlives the mount, which nobody else gets to see. */
void boot_open_fault_around(struct saved_setting *saved)
{
	*saved = (struct saved_setting){ .fd = -1 };
	mkdir(DEBUGFS_PATH, 0700);
	if (mount("debugfs", DEBUGFS_PATH, "debugfs", 0, NULL) == 0) {
		saved->fd = open(DEBUGFS_PATH "/" FAULT_AROUND_NAME, O_RDWR);
		umount2(DEBUGFS_PATH, MNT_DETACH);
	}
	rmdir(DEBUGFS_PATH);
}

bool boot_suspend_fault_around(struct saved_setting *saved)
{
	static const char one_page[] = "4096";

	if (saved->changed || read(saved->fd, saved->value, sizeof(saved->value) - 1) <= 0)
		return saved->changed;
	/* So that it can be put back even if this process is killed. */
	saved->value[strcspn(saved->value, "\n")] = '\0';
	boot_status_append(FAULT_AROUND_NAME "=%s", saved->value);
	saved->changed = write_all(saved->fd, one_page, strlen(one_page)) == 0;
	return saved->changed;
}

void boot_restore_setting(struct saved_setting *saved)
{
	if (TAKE(saved->changed, false))
		write_all(saved->fd, saved->value, strlen(saved->value));
	closep(&saved->fd);
}
