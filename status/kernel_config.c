/* Finds which of the kernel features that bootwarm uses are missing, and names their options. */
#include "status/kernel_config.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "trace/trace.h"

const char *kernel_need_text(enum kernel_need need)
{
	static const char *const texts[] = {
		[NEED_TO_REPLAY] = "replaying",
		[NEED_TO_RECORD] = "recording",
		[NEED_FOR_EXACT] = "exact recording",
		[NEED_TO_MEASURE] = "measuring",
	};

	return texts[need];
}

/* Only a sure answer counts: most users may not look into tracefs. */
static bool is_absent(const struct root *root, const char *path)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH);

	return fd == -ENOENT;
}

static bool lacks_type(const char *filesystems, const char *type)
{
	return filesystems && !strstr(filesystems, PATH_OF("\t%s\n", type));
}

static bool lacks_signalfd(void)
{
	return syscall(SYS_signalfd4, -1, NULL, 0, -1) < 0 && errno == ENOSYS;
}

static void note(struct missing_options *missing, bool is_missing, enum kernel_need need,
		 const char *name)
{
	if (is_missing)
		missing->items[missing->n_items++] = (struct kernel_option){ name, need };
}

/* The system calls get bad arguments, and so do nothing where they exist. */
struct missing_options kernel_find_missing_options(const struct root *root)
{
	const bool needs_kprobes = root_has(root, TRACEFS_PATH "/events") &&
				   is_absent(root, TRACEFS_PATH "/" USE_EVENT_PATH);
	struct missing_options missing = { 0 };
	AUTO_FREE char *types = NULL;

	root_read_text(root, "/proc/filesystems", &types);
	note(&missing, sys_fadvise(-1, 0, 0, ADVICE_WILL_NEED) == -ENOSYS, NEED_TO_REPLAY,
	     "CONFIG_ADVISE_SYSCALLS");
	note(&missing, lacks_type(types, "sysfs"), NEED_TO_REPLAY, "CONFIG_SYSFS");

	note(&missing, lacks_type(types, "tracefs"), NEED_TO_RECORD,
	     "CONFIG_FTRACE with CONFIG_ENABLE_DEFAULT_TRACERS");
	note(&missing, flock(-1, LOCK_UN) < 0 && errno == ENOSYS, NEED_TO_RECORD,
	     "CONFIG_FILE_LOCKING");
	note(&missing, lacks_signalfd(), NEED_TO_RECORD, "CONFIG_SIGNALFD");

	note(&missing, needs_kprobes && is_absent(root, TRACEFS_PATH "/kprobe_events"),
	     NEED_FOR_EXACT, "CONFIG_KPROBE_EVENTS");
	note(&missing, needs_kprobes && is_absent(root, KERNEL_BTF_PATH), NEED_FOR_EXACT,
	     "CONFIG_DEBUG_INFO_BTF");
	note(&missing, lacks_type(types, "debugfs"), NEED_FOR_EXACT, "CONFIG_DEBUG_FS");

	note(&missing, types && is_absent(root, "/proc/self/io"), NEED_TO_MEASURE,
	     "CONFIG_TASK_IO_ACCOUNTING");
	return missing;
}
