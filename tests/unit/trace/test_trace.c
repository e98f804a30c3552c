/* Setting a trace up and tearing it down, in a folder that stands in for tracefs. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/btf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "trace/trace.h"

#define INSTANCE "tracefs/instances/test/"
#define ADDED_EVENT "events/filemap/mm_filemap_add_to_page_cache/"
#define FAULT_EVENT "events/filemap/mm_filemap_fault/"
#define OTHER_KPROBE "p:other/probe do_sys_openat2\n"
#define REMOVE_USE "-:test/fault-:test/map-:test/read"
#define REMOVE_LOOKUPS "-:test/access-:test/stat-:test/follow-:test/readlink"

static char folder[64];
static struct trace trace;

/* Makes the missing folders too. */
static void put_bytes(const char *path, const void *bytes, size_t n_bytes)
{
	AUTO_FREE char *parent = strdup(path);
	AUTO_CLOSE int fd = -1;

	for (char *slash = parent; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(parent, 0700);
	}
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_true(fd >= 0);
	assert_int_equal(write_all(fd, bytes, n_bytes), 0);
}

static void put(const char *path, const char *text)
{
	put_bytes(path, text, strlen(text));
}

static void expect(const char *path, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;

	assert_int_equal(read_whole_file(AT_FDCWD, path, MIB, &text, &n_bytes), 0);
	assert_string_equal(text, expected);
}

static struct trace fake_trace(void)
{
	struct trace fake = TRACE_NAMED("test");

	fake.tracefs_path = "tracefs";
	fake.fault_around_path = "fault_around";
	fake.btf_path = "btf";
	return fake;
}

static int set_up(void **state UNUSED)
{
	strcpy(folder, "/tmp/bootwarm-trace-XXXXXX");
	if (!mkdtemp(folder) || chdir(folder) < 0)
		return -1;
	put("tracefs/" ADDED_EVENT "enable", "");
	put("tracefs/kprobe_events", OTHER_KPROBE);
	trace = fake_trace();
	return mkdir("tracefs/instances", 0700) ?: trace_open(&trace, NULL);
}

static int remove_one(const char *path, const struct stat *status UNUSED, int kind UNUSED,
		      struct FTW *place UNUSED)
{
	return remove(path);
}

static int tear_down(void **state UNUSED)
{
	trace_close(&trace);
	return chdir("/") ?: nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static const struct trace_event *event_named(const char *name)
{
	for (size_t i = 0; i < N_ELEMENTS(trace_events); i++)
		if (strcmp(trace_events[i].name, name) == 0)
			return &trace_events[i];
	abort();
}

static void expect_refusal(int error, const char *cause)
{
	AUTO(trace_close) struct trace other = fake_trace();
	struct fault fault;

	assert_int_equal(trace_open(&other, &fault), error);
	assert_non_null(strstr(fault.text, cause));
}

static void test_opening_says_why_the_kernel_cannot_trace(void **state UNUSED)
{
	assert_int_equal(rename("tracefs/events", "events"), 0);
	expect_refusal(-ENODEV, "mm_filemap_add_to_page_cache");
	assert_int_equal(rmdir("tracefs/instances"), 0);
	expect_refusal(-EPERM, "locked down");
}

static void test_an_instance_that_exists_is_not_taken_over(void **state UNUSED)
{
	struct fault fault;

	assert_int_equal(trace_create(&trace, &fault), 0);
	assert_int_equal(access(INSTANCE, F_OK), 0);
	assert_int_equal(trace_create(&trace, &fault), -EEXIST);
	assert_non_null(strstr(fault.text, "cannot make a trace instance"));
	assert_int_equal(trace_remove(&trace), 0);
	assert_int_equal(trace_remove(&trace), -ENOENT);
}

static uint64_t size_buffer(uint64_t max_bytes)
{
	uint64_t kib_per_cpu = 0;

	put(INSTANCE "buffer_size_kb", "");
	assert_int_equal(trace_size_buffer(&trace, max_bytes), 0);
	assert_int_equal(read_number_file(AT_FDCWD, INSTANCE "buffer_size_kb", &kib_per_cpu), 0);
	return kib_per_cpu;
}

static void test_the_buffer_is_shared_by_the_cpus_and_bounded_by_memory(void **state UNUSED)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	long n_cpus = sysconf(_SC_NPROCESSORS_ONLN);

	assert_int_equal(trace_size_buffer(&trace, MIB), -ENOENT);
	put(INSTANCE "options/overwrite", "1");
	assert_int_equal(size_buffer(MIB), 1024 / n_cpus);
	assert_int_equal(size_buffer(UINT64_MAX), memory_bytes / 32 / KIB / n_cpus);
	expect(INSTANCE "options/overwrite", "0");
}

static void test_only_an_optional_event_may_be_missing(void **state UNUSED)
{
	assert_int_equal(trace_enable(&trace, &trace_events[0], NULL), -ENOENT);
	for (size_t i = 1; i < N_ELEMENTS(trace_events); i++)
		assert_int_equal(trace_enable(&trace, &trace_events[i], "pid != 1"), 0);

	put(INSTANCE FAULT_EVENT "enable/is-a-folder", "");
	assert_int_equal(trace_enable(&trace, event_named("mm_filemap_fault"), NULL), -EISDIR);
}

static void test_an_event_is_enabled_in_the_instance_alone(void **state UNUSED)
{
	put(INSTANCE ADDED_EVENT "enable", "0");
	assert_int_equal(trace_enable(&trace, &trace_events[0], NULL), 0);
	expect(INSTANCE ADDED_EVENT "enable", "1");
	expect("tracefs/" ADDED_EVENT "enable", "");

	/* A kprobe's group has the instance's name. */
	put(INSTANCE "events/test/map/enable", "0");
	put(INSTANCE "events/test/map/filter", "");
	assert_int_equal(trace_enable(&trace, event_named("map"), "pid != 1"), 0);
	expect(INSTANCE "events/test/map/enable", "1");
	expect(INSTANCE "events/test/map/filter", "pid != 1");
}

static uint32_t suspend_fault_around(const char *value, const char *note_path)
{
	AUTO_CLOSE int note_fd = open(note_path, O_WRONLY | O_CREAT, 0600);

	if (value)
		put("fault_around", value);
	trace_open_fault_around(&trace);
	return trace_suspend_fault_around(&trace, note_fd, "was=");
}

/* Unlike the kernel's file, this one keeps every value that is written to it. */
static void test_fault_around_is_noted_set_once_and_put_back_once(void **state UNUSED)
{
	char values[64];

	assert_int_equal(suspend_fault_around("2097152\n", "note"), getpagesize());
	expect("note", "was=2097152\n");
	assert_int_equal(trace_suspend_fault_around(&trace, -1, ""), getpagesize());
	trace_stop(&trace);
	trace_stop(&trace);
	snprintf(values, sizeof(values), "2097152\n%d\n2097152\n", getpagesize());
	expect("fault_around", values);
}

static void test_fault_around_stays_if_it_could_not_be_put_back(void **state UNUSED)
{
	assert_int_equal(suspend_fault_around(NULL, "note"), FAULT_AROUND_DEFAULT_BYTES);
	assert_int_equal(suspend_fault_around("2097152\n", "no-folder/note"), 2 * MIB);
	trace_stop(&trace);
	expect("fault_around", "2097152\n");
}

static void test_fault_around_of_one_page_is_left_to_whoever_set_it(void **state UNUSED)
{
	assert_int_equal(suspend_fault_around("4096\n", "note"), 4096);
	trace_stop(&trace);
	expect("note", "");
	expect("fault_around", "4096\n");
}

struct structure {
	const char *name;
	struct {
		const char *name;
		uint32_t offset_bytes;
	} members[2];
};

/* The last is needed only for the last kprobe of use. */
static const struct structure structures[] = {
	{ "super_block", { { "s_list", 0 }, { "s_dev", 16 } } },
	{ "inode", { { "i_sb", 40 }, { "i_ino", 64 } } },
	{ "file", { { "f_mode", 4 }, { "f_inode", 32 } } },
	{ "vm_area_struct", { { "vm_start", 0 }, { "vm_file", 112 } } },
	{ "vm_fault", { { "vma", 0 }, { "pgoff", 24 } } },
	{ "kiocb", { { "ki_filp", 2 }, { "ki_pos", 8 } } },
	{ "dentry", { { "d_flags", 0 }, { "d_inode", 48 } } },
	{ "path", { { "mnt", 0 }, { "dentry", 12 } } },
	{ "iov_iter", { { "iter_type", 0 }, { "count", 1000 } } },
};

struct btf_file {
	struct btf_header header;
	struct {
		struct btf_type type;
		struct btf_member members[2];
	} types[N_ELEMENTS(structures)];
	char names[512];
};

static uint32_t add_name(struct btf_file *file, const char *name)
{
	uint32_t offset = file->header.str_len;

	file->header.str_len += sprintf(file->names + offset, "%s", name) + 1;
	return offset;
}

static void put_btf(size_t n_structures)
{
	struct btf_file file = { .header = { .magic = BTF_MAGIC,
					     .hdr_len = sizeof(file.header),
					     .type_len = n_structures * sizeof(file.types[0]),
					     .str_off = sizeof(file.types),
					     .str_len = 1 } };

	for (size_t i = 0; i < n_structures; i++) {
		file.types[i].type.name_off = add_name(&file, structures[i].name);
		file.types[i].type.info = BTF_KIND_STRUCT << 24 | 2;
		for (size_t k = 0; k < 2; k++) {
			file.types[i].members[k].name_off =
				add_name(&file, structures[i].members[k].name);
			file.types[i].members[k].offset = 8 * structures[i].members[k].offset_bytes;
		}
	}
	put_bytes("btf", &file, sizeof(file));
}

#define INODE_AT(address) " dev=+16(+40(" address ")):u32 ino=+64(" address ")"
#define FAULT_KPROBE                                                                               \
	"p:test/fault filemap_fault" INODE_AT("+32(+112(+0($arg1)))") " first=+24($arg1)"
#define MAP_KPROBE                                                                                 \
	"p:test/map filemap_map_pages" INODE_AT("+32(+112(+0($arg1)))") " first=$arg2 last=$arg3"
#define READ_KPROBE                                                                                \
	"p:test/read filemap_read" INODE_AT(                                                       \
		"+32(+2($arg1))") " pos=+8($arg1):u64 count=+1000($arg2)"
#define ACCESS_KPROBE "p:test/access security_inode_permission" INODE_AT("$arg1") " mask=$arg2:u32"
#define STAT_KPROBE "p:test/stat security_inode_getattr" INODE_AT("+48(+12($arg1))")
#define FOLLOW_KPROBE "p:test/follow security_inode_follow_link" INODE_AT("$arg2")
#define READLINK_KPROBE "p:test/readlink security_inode_readlink" INODE_AT("+48($arg1)")

static void test_kprobes_get_their_offsets_from_btf(void **state UNUSED)
{
	put_btf(N_ELEMENTS(structures));
	assert_int_equal(kprobes_add(&trace, KPROBES_USE), 0);
	expect("tracefs/kprobe_events", OTHER_KPROBE FAULT_KPROBE MAP_KPROBE READ_KPROBE);

	put("tracefs/kprobe_events", "");
	assert_int_equal(kprobes_add(&trace, KPROBES_LOOKUPS), 0);
	expect("tracefs/kprobe_events", ACCESS_KPROBE STAT_KPROBE FOLLOW_KPROBE READLINK_KPROBE);
}

static void test_one_unknown_offset_removes_the_whole_set(void **state UNUSED)
{
	put_btf(N_ELEMENTS(structures) - 1);
	assert_int_equal(kprobes_add(&trace, KPROBES_USE), -ENOENT);
	expect("tracefs/kprobe_events", OTHER_KPROBE FAULT_KPROBE MAP_KPROBE REMOVE_USE);
}

static void test_a_kernel_with_events_for_use_needs_no_btf_for_them(void **state UNUSED)
{
	put("tracefs/" FAULT_EVENT "enable", "");
	assert_int_equal(kprobes_add(&trace, KPROBES_USE), 0);
	expect("tracefs/kprobe_events", OTHER_KPROBE);
	assert_int_equal(kprobes_add(&trace, KPROBES_LOOKUPS), -ENOENT);
}

static void test_the_guard_waits_until_a_recorder_has_come_and_gone(void **state UNUSED)
{
	AUTO_CLOSE int fifo_fd = mkfifo("fifo", 0600) ?: open("fifo", O_RDONLY | O_NONBLOCK);
	int orders[2], recorder_fd;

	assert_int_equal(pipe(orders), 0);
	assert_int_equal(trace_guard_wait(fifo_fd, orders[0], UINT64_MAX), WAKEUP_IDLE);
	assert_int_equal(trace_guard_wait(fifo_fd, orders[0], sys_uptime_ms()), WAKEUP_END);
	recorder_fd = open("fifo", O_WRONLY);
	close(orders[1]);
	assert_int_equal(trace_guard_wait(fifo_fd, orders[0], UINT64_MAX), WAKEUP_ORDER);
	close(recorder_fd);
	assert_int_equal(trace_guard_wait(fifo_fd, orders[0], UINT64_MAX), WAKEUP_END);
	close(orders[0]);
}

static void test_a_half_closed_socket_ends_the_wait_too(void **state UNUSED)
{
	int link[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, link), 0);
	assert_int_equal(shutdown(link[0], SHUT_WR), 0);
	assert_int_equal(trace_guard_wait(link[1], -1, UINT64_MAX), WAKEUP_END);
	close(link[0]);
	close(link[1]);
}

/* Its files keep this instance from being removed, as a stopped recorder would. */
static void test_a_busy_leftover_is_stopped_and_its_setting_put_back(void **state UNUSED)
{
	put(INSTANCE "tracing_on", "1");
	put(INSTANCE "events/enable", "X");
	put("fault_around", "4096");
	trace_tear_down(fake_trace(), "65536");
	expect(INSTANCE "tracing_on", "0");
	expect(INSTANCE "events/enable", "0");
	expect("fault_around", "65536");
	expect("tracefs/kprobe_events", OTHER_KPROBE REMOVE_USE REMOVE_LOOKUPS);
}

static void test_a_leftover_with_no_saved_setting_is_only_removed(void **state UNUSED)
{
	put("fault_around", "4096");
	assert_int_equal(trace_create(&trace, NULL), 0);
	trace_tear_down(fake_trace(), NULL);
	assert_int_equal(access(INSTANCE, F_OK), -1);
	expect("fault_around", "4096");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_opening_says_why_the_kernel_cannot_trace),
		TEST(test_an_instance_that_exists_is_not_taken_over),
		TEST(test_the_buffer_is_shared_by_the_cpus_and_bounded_by_memory),
		TEST(test_only_an_optional_event_may_be_missing),
		TEST(test_an_event_is_enabled_in_the_instance_alone),
		TEST(test_fault_around_is_noted_set_once_and_put_back_once),
		TEST(test_fault_around_stays_if_it_could_not_be_put_back),
		TEST(test_fault_around_of_one_page_is_left_to_whoever_set_it),
		TEST(test_kprobes_get_their_offsets_from_btf),
		TEST(test_one_unknown_offset_removes_the_whole_set),
		TEST(test_a_kernel_with_events_for_use_needs_no_btf_for_them),
		TEST(test_the_guard_waits_until_a_recorder_has_come_and_gone),
		TEST(test_a_half_closed_socket_ends_the_wait_too),
		TEST(test_a_busy_leftover_is_stopped_and_its_setting_put_back),
		TEST(test_a_leftover_with_no_saved_setting_is_only_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
