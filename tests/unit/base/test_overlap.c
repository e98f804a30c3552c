/* Resolving overlaps, checked against a map of single bytes. */
#include "base/overlap.h"
#include "tests/unit/unit.h"

#define N_BYTES 100
#define MAX_SPANS 40

/* For each byte, its rank; 0 if no span holds it. */
struct ranks {
	uint32_t of_byte[N_BYTES];
	struct span last;
};

static int note_run(void *context, struct span run)
{
	struct ranks *ranks = context;

	assert_true(run.start < run.end && run.start >= ranks->last.end);
	assert_true(run.start > ranks->last.end || run.rank != ranks->last.rank);
	for (uint64_t at = run.start; at < run.end; at++)
		ranks->of_byte[at] = run.rank;
	ranks->last = run;
	return 0;
}

static void test_each_byte_goes_to_the_lowest_rank_in_the_longest_runs(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < 500; seed++) {
		struct ranks expected = { 0 }, found = { 0 };
		struct span spans[MAX_SPANS];
		uint64_t random = seed;
		size_t n = random_below(&random, MAX_SPANS);

		for (size_t i = 0; i < n; i++) {
			spans[i].start = random_below(&random, N_BYTES - 30);
			spans[i].end = spans[i].start + random_below(&random, 30);
			spans[i].rank = 1 + random_below(&random, 9);
			for (uint64_t at = spans[i].start; at < spans[i].end; at++)
				if (!expected.of_byte[at] || spans[i].rank < expected.of_byte[at])
					expected.of_byte[at] = spans[i].rank;
		}
		assert_int_equal(overlap_resolve(spans, n, note_run, &found), 0);
		assert_memory_equal(found.of_byte, expected.of_byte, sizeof(found.of_byte));
	}
}

static int fail_at_zero(void *context, struct span run UNUSED)
{
	int *n_left = context;

	*n_left -= 1;
	return *n_left == 0 ? -ENOMEM : 0;
}

static void test_the_first_failure_ends_the_sweep(void **state UNUSED)
{
	for (int failing_run = 1; failing_run <= 3; failing_run++) {
		struct span spans[] = { { 0, 30, 2 }, { 10, 20, 1 } };
		int n_left = failing_run;

		assert_int_equal(overlap_resolve(spans, 2, fail_at_zero, &n_left), -ENOMEM);
		assert_int_equal(n_left, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_byte_goes_to_the_lowest_rank_in_the_longest_runs),
		cmocka_unit_test(test_the_first_failure_ends_the_sweep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
