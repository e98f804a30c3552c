/* Tests the naming of missing kernel options, with a scratch /proc and /sys and a seccomp filter.
 */
#include "tests/unit/temporary_root.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "status/kernel_config.h"
#include "status/verdict.h"
#include "trace/trace.h"

#define ALL_TYPES "nodev\tsysfs\nnodev\tdebugfs\nnodev\ttracefs\n\text4\n"

static const char *missing_names(void)
{
	const struct missing_options missing = kernel_find_missing_options(&root);
	static char names[512];
	char *end = names;

	*end = '\0';
	for (size_t i = 0; i < missing.n_items; i++)
		end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), missing.items[i].name);
	return names;
}

static void file_systems_are_named(void **state UNUSED)
{
	put("/proc/filesystems", ALL_TYPES);
	put("/proc/self/io", "");
	assert_string_equal(missing_names(), "");
	put("/proc/filesystems", "\text4\n");
	root_remove(&root, "/proc/self/io", 0);
	assert_string_equal(missing_names(),
			    "CONFIG_SYSFS, CONFIG_FTRACE with CONFIG_ENABLE_DEFAULT_TRACERS, "
			    "CONFIG_DEBUG_FS, CONFIG_TASK_IO_ACCOUNTING");
	root_remove(&root, "/proc/filesystems", 0);
	assert_string_equal(missing_names(), "");
}

static void kprobes_are_needed_only_without_the_events_for_use(void **state UNUSED)
{
	put(TRACEFS_PATH "/events/enable", "");
	assert_string_equal(missing_names(), "CONFIG_KPROBE_EVENTS, CONFIG_DEBUG_INFO_BTF");
	put(TRACEFS_PATH "/kprobe_events", "");
	assert_string_equal(missing_names(), "CONFIG_DEBUG_INFO_BTF");
	put(TRACEFS_PATH "/" USE_EVENT_PATH, "");
	assert_string_equal(missing_names(), "");
}

/* In a child, since a filter cannot be removed. */
static void assert_named_without(unsigned system_call, const char *name)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { N_ELEMENTS(filter), filter };
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
		      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0 ||
		      strcmp(missing_names(), name) != 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void system_calls_are_named(void **state UNUSED)
{
	assert_named_without(SYS_flock, "CONFIG_FILE_LOCKING");
	assert_named_without(SYS_signalfd4, "CONFIG_SIGNALFD");
#if defined(__x86_64__) || defined(__aarch64__)
	assert_named_without(SYS_fadvise64, "CONFIG_ADVISE_SYSCALLS");
#endif
}

static bool is_blamed(enum kernel_need need, enum list_state list)
{
	const struct status status = { .enabled = true,
				       .settings.enabled = true,
				       .recording.error = -ENOENT,
				       .list_state = list,
				       .missing_options = { { { "CONFIG_X", need } }, 1 } };
	const struct verdict verdict = status_judge(&status);

	return !verdict.healthy && strstr(verdict.sentence.text, "CONFIG_X");
}

static void the_verdict_names_an_option_only_if_this_system_needs_it(void **state UNUSED)
{
	assert_true(is_blamed(NEED_TO_REPLAY, LIST_USABLE));
	assert_true(is_blamed(NEED_TO_RECORD, LIST_ABSENT));
	assert_false(is_blamed(NEED_TO_RECORD, LIST_USABLE));
	assert_false(is_blamed(NEED_FOR_EXACT, LIST_ABSENT));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_ROOT(file_systems_are_named),
		ON_ROOT(kprobes_are_needed_only_without_the_events_for_use),
		ON_ROOT(system_calls_are_named),
		cmocka_unit_test(the_verdict_names_an_option_only_if_this_system_needs_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
