/* What background tasks add to a boot's log. */
#include <sys/resource.h>
#include <unistd.h>

#include "record/background.h"
#include "tests/unit/unit.h"

#define PAGE (4 * KIB)
/* Above the kernel's limit, so that no running task answers for them. */
#define SERVICE 5000001
#define BACKUP 5000002
#define CHILD 5000003
#define NICE_0 120
#define NICE_19 139
#define MANY_PAGES 4096

static const struct inode_key photo = { 1, 77 };

struct rig {
	struct background background;
	struct page_log boot;
};

static void rig_done(struct rig *rig)
{
	background_done(&rig->background);
	page_log_done(&rig->boot);
}

#define RIG(name)                                                                                  \
	AUTO(rig_done) struct rig name = { .boot = { .page_bytes = PAGE, .use_known = true } };    \
	task_priorities_note_exit(&(name).background.priorities, SERVICE, NICE_0);                 \
	task_priorities_note_exit(&(name).background.priorities, BACKUP, NICE_19)

static void mark(struct rig *rig, uint32_t pid, enum page_mark kind, uint64_t first, uint64_t n)
{
	for (uint64_t page = first; page < first + n; page++)
		assert_int_equal(background_mark(&rig->background, &rig->boot, pid,
						 (struct page_event){ photo, kind, page, 1, 9 }),
				 0);
}

static void read_pages(struct rig *rig, uint32_t pid, uint64_t n_pages)
{
	mark(rig, pid, PAGE_ADDED, 0, n_pages);
	mark(rig, pid, PAGE_USED, 0, n_pages);
}

static uint64_t count_listed_pages(struct rig *rig)
{
	AUTO(profile_done) struct profile profile = { 0 };
	const struct traced_inode *inode;
	struct profile_entry *entry;

	assert_int_equal(background_settle(&rig->background, &rig->boot), 0);
	assert_int_equal(page_log_seal(&rig->boot), 0);
	assert_int_equal(profile_add(&profile, "/photo", 0, TIME_UNKNOWN, &entry), 0);
	inode = page_log_find(&rig->boot, photo);
	if (inode)
		assert_int_equal(page_log_add_used(&rig->boot, inode, 8 * GIB, &profile, entry), 0);
	return profile_entry_bytes(entry) / PAGE;
}

static void test_bulk_is_left_out_and_keeps_no_trace_open(void **state UNUSED)
{
	RIG(rig);

	read_pages(&rig, BACKUP, MANY_PAGES);
	assert_int_equal(demand_quiet_since_ms(&rig.boot.demand), 0);
	assert_int_equal(count_listed_pages(&rig), 0);
	assert_int_equal(rig.boot.bulk_bytes, MANY_PAGES * PAGE);
}

static void test_as_much_at_normal_priority_is_listed(void **state UNUSED)
{
	RIG(rig);

	read_pages(&rig, SERVICE, MANY_PAGES);
	assert_int_equal(count_listed_pages(&rig), MANY_PAGES);
}

static void test_a_little_is_listed_whatever_was_read_ahead(void **state UNUSED)
{
	RIG(rig);

	mark(&rig, BACKUP, PAGE_ADDED, 0, MANY_PAGES);
	mark(&rig, BACKUP, PAGE_MAPPED, 3, 100);
	assert_int_equal(count_listed_pages(&rig), 100);
	assert_int_equal(rig.boot.bulk_bytes, 0);
}

static void test_what_the_boot_uses_too_is_listed(void **state UNUSED)
{
	RIG(rig);

	read_pages(&rig, BACKUP, MANY_PAGES);
	mark(&rig, SERVICE, PAGE_USED, 30, 5);
	assert_int_equal(count_listed_pages(&rig), 5);
}

static void test_so_is_all_of_one_long_read(void **state UNUSED)
{
	const struct page_event long_read = { photo, PAGE_USED, 0, MANY_PAGES, 9 };
	RIG(rig);

	read_pages(&rig, BACKUP, MANY_PAGES);
	assert_int_equal(background_mark(&rig.background, &rig.boot, SERVICE, long_read), 0);
	assert_int_equal(count_listed_pages(&rig), MANY_PAGES);
}

static void test_prefetched_bulk_counts_as_unused(void **state UNUSED)
{
	RIG(rig);

	mark(&rig, BACKUP, PAGE_PREFETCHED, 0, MANY_PAGES);
	mark(&rig, BACKUP, PAGE_USED, 0, MANY_PAGES);
	assert_int_equal(count_listed_pages(&rig), 0);
}

static void test_endless_bulk_does_not_crowd_the_log(void **state UNUSED)
{
	RIG(rig);

	mark(&rig, BACKUP, PAGE_ADDED, 0, 2 * GIB / PAGE);
	mark(&rig, SERVICE, PAGE_REMOVED, 0, 2 * GIB / PAGE);
	assert_false(page_log_is_crowded(&rig.boot));
	mark(&rig, SERVICE, PAGE_USED, GIB / PAGE, 100);
	assert_int_equal(count_listed_pages(&rig), 100);
	assert_int_equal(rig.boot.bulk_bytes, 2 * GIB);
}

static void test_a_child_has_its_parents_priority_unless_its_own_is_known(void **state UNUSED)
{
	RIG(rig);

	task_priorities_note_fork(&rig.background.priorities, BACKUP, CHILD);
	assert_true(task_is_background(&rig.background.priorities, CHILD, 9));
	task_priorities_note_exit(&rig.background.priorities, CHILD, NICE_0);
	assert_false(task_is_background(&rig.background.priorities, CHILD, 9));
}

/* Comes last, since only root could undo it. */
static void test_a_task_is_in_the_background_only_after_it_is_lowered(void **state UNUSED)
{
	AUTO(task_priorities_done) struct task_priorities priorities = { 0 };
	bool was_lowered_already;

	task_priorities_sample(&priorities, 1000);
	was_lowered_already = task_is_background(&priorities, getpid(), 1500);
	assert_int_equal(setpriority(PRIO_PROCESS, 0, 19), 0);
	task_priorities_sample(&priorities, 2000);
	assert_int_equal(task_is_background(&priorities, getpid(), 500), was_lowered_already);
	assert_true(task_is_background(&priorities, getpid(), 1500));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bulk_is_left_out_and_keeps_no_trace_open),
		cmocka_unit_test(test_as_much_at_normal_priority_is_listed),
		cmocka_unit_test(test_a_little_is_listed_whatever_was_read_ahead),
		cmocka_unit_test(test_what_the_boot_uses_too_is_listed),
		cmocka_unit_test(test_so_is_all_of_one_long_read),
		cmocka_unit_test(test_prefetched_bulk_counts_as_unused),
		cmocka_unit_test(test_endless_bulk_does_not_crowd_the_log),
		cmocka_unit_test(test_a_child_has_its_parents_priority_unless_its_own_is_known),
		cmocka_unit_test(test_a_task_is_in_the_background_only_after_it_is_lowered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
