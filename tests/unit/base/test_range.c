/* Rounding and merging ranges, checked against a map of single bytes. */
#include "base/range.h"
#include "tests/unit/unit.h"

#define N_BYTES 100
#define MAX_RANGES 12

static void test_rounding_takes_any_unit(void **state UNUSED)
{
	assert_int_equal(round_up(0, 4096), 0);
	assert_int_equal(round_up(4096, 4096), 4096);
	assert_int_equal(round_up(8 * GIB + 1, 4096), 8 * GIB + 4096);
	assert_int_equal(round_down(8 * GIB + 4095, 4096), 8 * GIB);
	assert_int_equal(round_up(10, 3), 12);
	assert_int_equal(round_down(11, 3), 9);
}

static void test_a_gap_of_exactly_the_limit_is_joined(void **state UNUSED)
{
	struct byte_range ranges[] = { { 8 * GIB, 9 * GIB }, { 31, 40 }, { 0, 10 }, { 15, 25 } };
	const struct byte_range merged[] = { { 0, 25 }, { 31, 40 }, { 8 * GIB, 9 * GIB } };

	assert_int_equal(ranges_merge(ranges, N_ELEMENTS(ranges), 5), N_ELEMENTS(merged));
	assert_memory_equal(ranges, merged, sizeof(merged));
	assert_int_equal(ranges_merge(NULL, 0, 5), 0);
}

static void test_merged_ranges_hold_the_same_bytes_and_do_not_touch(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < 500; seed++) {
		bool before[N_BYTES] = { 0 }, after[N_BYTES] = { 0 };
		struct byte_range ranges[MAX_RANGES];
		uint64_t random = seed;
		size_t n = 1 + random_below(&random, MAX_RANGES);

		for (size_t i = 0; i < n; i++) {
			ranges[i].start = random_below(&random, N_BYTES - 20);
			ranges[i].end = ranges[i].start + 1 + random_below(&random, 20);
			for (uint64_t at = ranges[i].start; at < ranges[i].end; at++)
				before[at] = true;
		}
		n = ranges_merge(ranges, n, 0);
		for (size_t i = 0; i < n; i++) {
			assert_true(i == 0 || ranges[i].start > ranges[i - 1].end);
			for (uint64_t at = ranges[i].start; at < ranges[i].end; at++)
				after[at] = true;
		}
		assert_memory_equal(before, after, sizeof(before));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rounding_takes_any_unit),
		cmocka_unit_test(test_a_gap_of_exactly_the_limit_is_joined),
		cmocka_unit_test(test_merged_ranges_hold_the_same_bytes_and_do_not_touch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
