/* Which seconds of a boot count as waiting. */
#include "record/waiting.h"
#include "tests/unit/unit.h"

/* Ten seconds, each with so much CPU and disk time. */
static uint64_t waited_ms(uint64_t cpu_ms, uint64_t disk_ms, bool prompting)
{
	struct waiting waiting = { 0 };

	for (uint64_t second = 5; second <= 15; second++)
		waiting_add(&waiting, (struct load_sample){ second * 1000, second * cpu_ms,
							    second * disk_ms, prompting });
	return waiting.total_ms;
}

static void test_an_idle_machine_waits(void **state UNUSED)
{
	assert_int_equal(waited_ms(50, 20, false), 10000);
}

static void test_a_busy_cpu_or_disk_is_work(void **state UNUSED)
{
	assert_int_equal(waited_ms(900, 0, false), 0);
	assert_int_equal(waited_ms(20, 900, false), 0);
}

static void test_behind_a_prompt_only_the_disk_is_work(void **state UNUSED)
{
	assert_int_equal(waited_ms(900, 0, true), 10000);
	assert_int_equal(waited_ms(20, 900, true), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_idle_machine_waits),
		cmocka_unit_test(test_a_busy_cpu_or_disk_is_work),
		cmocka_unit_test(test_behind_a_prompt_only_the_disk_is_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
