/* Runs of boots that make bootwarm back off, and try again. */
#include "upkeep/backoff.h"
#include "tests/unit/unit.h"

#define NO_LIMIT FIGURE_UNKNOWN
#define LISTED_MIB 100

static uint64_t limit_of(const struct backoff *backoff)
{
	return backoff->of[BACKOFF_CAUSE] == BACKOFF_NONE ? NO_LIMIT
							  : backoff->of[BACKOFF_LIMIT_BYTES];
}

/* A boot that obeys the limit, and has room for so much of what is prefetched. */
static uint64_t boot(struct backoff *backoff, uint64_t seconds, uint64_t room_mib)
{
	struct figures figures = figures_parse("recorded=0 from_a_later_release=1");
	uint64_t n_bytes = MIN(limit_of(backoff), LISTED_MIB * MIB);

	figures.of[FIGURE_LIMIT_BYTES] = limit_of(backoff);
	figures.of[FIGURE_BOOT_MS] = seconds * 1000;
	figures.of[FIGURE_WORKING_MS] = seconds * 1000 - 5000;
	figures.of[FIGURE_PREFETCHED_BYTES] = n_bytes;
	figures.of[FIGURE_EVICTED_BYTES] = n_bytes;
	figures.of[FIGURE_EVICTED_UNUSED_BYTES] = n_bytes - MIN(n_bytes, room_mib * MIB);
	backoff_update(backoff, &figures);
	return limit_of(backoff);
}

static struct backoff recorded_in_60_s(void)
{
	const struct figures figures = figures_parse("recorded=1 boot_ms=60000 working_ms=55000\n");
	struct backoff backoff = { { [BACKOFF_CAUSE] = BACKOFF_SLOWER, [BACKOFF_BOOTS_LEFT] = 9 } };

	backoff_update(&backoff, &figures);
	assert_int_equal(limit_of(&backoff), NO_LIMIT);
	return backoff;
}

static unsigned boots_until_retry(struct backoff *backoff, uint64_t seconds, uint64_t room_mib)
{
	unsigned n_boots = 1;

	while (boot(backoff, seconds, room_mib) != NO_LIMIT && n_boots < 1000)
		n_boots++;
	return n_boots;
}

static void test_single_bad_boots_change_nothing(void **state UNUSED)
{
	struct backoff backoff = recorded_in_60_s();

	for (int i = 0; i < 5; i++) {
		assert_int_equal(boot(&backoff, 90, 10), NO_LIMIT);
		assert_int_equal(boot(&backoff, 90, 95), NO_LIMIT);
		assert_int_equal(boot(&backoff, 61, 95), NO_LIMIT);
	}
}

static void
test_eviction_cuts_the_list_to_what_stays_and_each_retry_waits_longer(void **state UNUSED)
{
	static const unsigned waits[] = { 4, 8, 16, 32, 64, 64 };
	struct backoff backoff = recorded_in_60_s();

	for (size_t i = 0; i < N_ELEMENTS(waits); i++) {
		assert_int_equal(boot(&backoff, 40, 30), NO_LIMIT);
		assert_int_equal(boot(&backoff, 40, 30), 30 * MIB);
		assert_int_equal(boots_until_retry(&backoff, 40, 30), waits[i]);
	}
	for (int i = 0; i < 8; i++)
		assert_int_equal(boot(&backoff, 40, LISTED_MIB), NO_LIMIT);
	boot(&backoff, 40, 1);
	assert_int_equal(boot(&backoff, 40, 1), 0);
	assert_int_equal(boots_until_retry(&backoff, 40, 1), 4);
}

static void test_slower_boots_pause_prefetch(void **state UNUSED)
{
	struct backoff backoff = recorded_in_60_s();

	boot(&backoff, 70, LISTED_MIB);
	assert_int_equal(boot(&backoff, 70, LISTED_MIB), NO_LIMIT);
	assert_int_equal(boot(&backoff, 70, LISTED_MIB), 0);
	assert_int_equal(backoff.of[BACKOFF_CAUSE], BACKOFF_SLOWER);
	assert_int_equal(boots_until_retry(&backoff, 60, LISTED_MIB), 4);
}

static void test_a_system_that_has_slowed_by_itself_costs_one_cold_boot(void **state UNUSED)
{
	struct backoff backoff = recorded_in_60_s();

	for (int i = 0; i < 3; i++)
		boot(&backoff, 70, LISTED_MIB);
	assert_int_equal(boots_until_retry(&backoff, 100, LISTED_MIB), 1);
	for (int i = 0; i < 20; i++)
		assert_int_equal(boot(&backoff, 70, LISTED_MIB), NO_LIMIT);
}

static bool five_boots_pause(struct backoff backoff, const char *line)
{
	const struct figures figures = figures_parse(line);

	for (int i = 0; i < 5 && limit_of(&backoff) == NO_LIMIT; i++)
		backoff_update(&backoff, &figures);
	return limit_of(&backoff) == 0;
}

static void test_time_at_a_prompt_is_not_held_against_prefetch(void **state UNUSED)
{
	assert_false(five_boots_pause(recorded_in_60_s(), "boot_ms=85000 working_ms=50000"));
}

static void test_nor_is_a_replay_that_fills_a_wait(void **state UNUSED)
{
	assert_false(five_boots_pause(recorded_in_60_s(), "boot_ms=59000 working_ms=58000"));
}

static void test_a_history_with_no_working_time_still_bounds_it(void **state UNUSED)
{
	struct backoff backoff = { 0 };

	numbers_parse("cause=0 cold_ms=60000", backoff_names, backoff.of, N_BACKOFF_FIELDS);
	assert_false(five_boots_pause(backoff, "boot_ms=85000 working_ms=50000"));
	assert_true(five_boots_pause(backoff, "boot_ms=85000 working_ms=80000"));
}

static void test_unknown_figures_are_not_held_against_prefetch(void **state UNUSED)
{
	const struct figures figures = figures_parse("recorded=0 prefetched_bytes=9000000");
	struct backoff backoff = recorded_in_60_s();

	for (int i = 0; i < 5; i++)
		backoff_update(&backoff, &figures);
	assert_int_equal(limit_of(&backoff), NO_LIMIT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_single_bad_boots_change_nothing),
		cmocka_unit_test(
			test_eviction_cuts_the_list_to_what_stays_and_each_retry_waits_longer),
		cmocka_unit_test(test_slower_boots_pause_prefetch),
		cmocka_unit_test(test_a_system_that_has_slowed_by_itself_costs_one_cold_boot),
		cmocka_unit_test(test_time_at_a_prompt_is_not_held_against_prefetch),
		cmocka_unit_test(test_nor_is_a_replay_that_fills_a_wait),
		cmocka_unit_test(test_a_history_with_no_working_time_still_bounds_it),
		cmocka_unit_test(test_unknown_figures_are_not_held_against_prefetch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
