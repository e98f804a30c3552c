/* The window's limits, its waits, and when it closes descriptors. */
#include <sys/mman.h>

#include "replay/window.h"
#include "tests/unit/replay/fake_kernel.h"

static struct window window;
static int fd;

static int set_up(void **state UNUSED)
{
	kernel = (struct kernel){ 0 };
	window_init(&window);
	window.max_requests = 4;
	window.max_bytes = MIB;
	fd = memfd_create("file", 0);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	window_done(&window);
	close(fd);
	return 0;
}

static void submit(int from_fd, unsigned n_requests, uint32_t length_bytes)
{
	while (n_requests-- > 0)
		window_submit(&window, (struct request){ from_fd, true, length_bytes, 0 });
}

static bool is_open(int any_fd)
{
	return fcntl(any_fd, F_GETFD) >= 0;
}

static void test_the_count_limits_small_reads(void **state UNUSED)
{
	submit(fd, 4, 4 * KIB);
	assert_int_equal(kernel.n_awaited, 0);
	submit(fd, 3 * WINDOW_SLOTS, 4 * KIB);
	assert_int_equal(kernel.most_in_flight, 4);
	assert_int_equal(kernel.n_started - kernel.n_awaited, 4);
}

static void test_the_bytes_limit_large_reads(void **state UNUSED)
{
	submit(fd, 10, MIB / 2);
	assert_int_equal(kernel.most_in_flight, 2);
	assert_int_equal(window.n_bytes, MIB);
}

static void test_the_queue_runs_empty_at_each_pause(void **state UNUSED)
{
	window.pause_bytes = 40 * KIB;
	submit(fd, 25, 4 * KIB);
	for (unsigned i = 0; i < 25; i++)
		assert_int_equal(logged_reads[i].n_awaited_before == i, i % 10 == 0);
}

static void test_a_read_larger_than_the_window_is_made_alone(void **state UNUSED)
{
	submit(fd, 3, 2 * MIB);
	assert_int_equal(kernel.n_started, 3);
	assert_int_equal(kernel.most_in_flight, 1);
}

static void test_a_full_ring_is_awaited_oldest_first(void **state UNUSED)
{
	window.max_requests = WINDOW_SLOTS;
	for (unsigned i = 1; i <= 2 * WINDOW_SLOTS; i++) {
		uint64_t before_bytes = kernel.sent_bytes;

		submit(fd, 1, i);
		assert_int_equal(kernel.sent_bytes - before_bytes, i - MIN(i, WINDOW_SLOTS));
	}
}

static void test_a_smaller_limit_holds_from_the_next_read(void **state UNUSED)
{
	submit(fd, 4, 4 * KIB);
	window.max_requests = 2;
	submit(fd, 1, 4 * KIB);
	assert_int_equal(logged_reads[4].n_awaited_before, 3);
}

static void test_draining_waits_for_every_byte(void **state UNUSED)
{
	kernel.max_sent_bytes = 4 * KIB;
	submit(fd, 3, 10 * KIB);
	window_drain(&window);
	assert_int_equal(kernel.sent_bytes, 30 * KIB);
	assert_int_equal(window.n_bytes, 0);
	assert_false(window_await_oldest(&window));
}

static void test_a_released_fd_is_closed_after_its_last_read(void **state UNUSED)
{
	int used = dup(fd), idle = dup(fd);

	submit(used, 1, 4 * KIB);
	submit(fd, 1, 4 * KIB);
	submit(used, 1, 4 * KIB);
	window_release_fd(&window, used);
	window_release_fd(&window, idle);
	assert_false(is_open(idle));
	for (unsigned i = 0; i < 3; i++) {
		assert_true(is_open(used));
		assert_true(window_await_oldest(&window));
	}
	assert_false(is_open(used));

	/* The slot that closed a descriptor must not close the next one that uses it. */
	submit(fd, WINDOW_SLOTS, 4 * KIB);
	window_drain(&window);
	assert_true(is_open(fd));
}

static void test_ending_closes_but_does_not_wait(void **state UNUSED)
{
	int used = dup(fd);

	submit(used, 2, 4 * KIB);
	window_release_fd(&window, used);
	window_done(&window);
	assert_false(is_open(used));
	assert_int_equal(kernel.n_awaited, 0);
}

static void test_failed_reads_are_counted_by_cause(void **state UNUSED)
{
	kernel.read_error = EIO;
	submit(fd, 2, 4 * KIB);
	window_drain(&window);
	assert_false(window.out_of_memory);
	kernel.read_error = ENOMEM;
	submit(fd, 1, 4 * KIB);
	window_drain(&window);
	assert_true(window.out_of_memory);
	assert_int_equal(window.n_errors, 2);
}

static void test_descriptors_are_freed_by_waiting(void **state UNUSED)
{
	int held[3], first, second;
	unsigned n_awaited;
	struct rlimit old, tight;

	for (size_t i = 0; i < N_ELEMENTS(held); i++) {
		held[i] = dup(fd);
		submit(held[i], 1, 4 * KIB);
		window_release_fd(&window, held[i]);
	}
	getrlimit(RLIMIT_NOFILE, &old);
	tight = (struct rlimit){ held[2] + 1, old.rlim_max };
	setrlimit(RLIMIT_NOFILE, &tight);
	first = window_spare_fds(&window, fd, 2);
	n_awaited = kernel.n_awaited;
	second = window_spare_fds(&window, fd, 4);
	setrlimit(RLIMIT_NOFILE, &old);

	assert_int_equal(first, 0);
	assert_int_equal(n_awaited, 2);
	assert_int_equal(second, -EMFILE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_the_count_limits_small_reads),
		TEST(test_the_bytes_limit_large_reads),
		TEST(test_the_queue_runs_empty_at_each_pause),
		TEST(test_a_read_larger_than_the_window_is_made_alone),
		TEST(test_a_full_ring_is_awaited_oldest_first),
		TEST(test_a_smaller_limit_holds_from_the_next_read),
		TEST(test_draining_waits_for_every_byte),
		TEST(test_a_released_fd_is_closed_after_its_last_read),
		TEST(test_ending_closes_but_does_not_wait),
		TEST(test_failed_reads_are_counted_by_cause),
		TEST(test_descriptors_are_freed_by_waiting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
