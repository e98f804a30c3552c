/* No operation on profiles may lose what an entry says beside its ranges. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "upkeep/learn.h"
#include "replay/schedule.h"
#include "tests/unit/unit.h"

#define N_PATHS 8
#define N_ROUNDS 300
#define PAGE (4 * KIB)
#define AUTO_PROFILE AUTO(profile_done) struct profile

static struct profile random_profile(uint64_t *seed)
{
	static const char *const words[] = { "", "", "whole", "written", "keep", "used" };
	static const char *const times[] = { "", "at=5" };
	unsigned names[N_PATHS] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	struct profile profile = { 0 };
	char text[1024], *end = text;

	SHUFFLE(seed, names, N_PATHS);
	for (size_t i = 0; i < N_PATHS - 2; i++) {
		unsigned first = random_below(seed, 8), n_pages = 1 + random_below(seed, 8);
		unsigned size = 1 + random_below(seed, 99999);
		const char *word = RANDOM_ELEMENT(seed, words);

		end += sprintf(end, "/%u\t%u+%u size=%u read=0+%u %s %s\n", names[i], first * 4096,
			       n_pages * 4096, size, size, word, RANDOM_ELEMENT(seed, times));
	}
	assert_int_equal(profile_parse(&profile, text, end - text, NULL), 0);
	assert_int_equal(profile_normalize(&profile), 0);
	return profile;
}

static void assert_attributes_kept(const struct profile *result, const struct profile *source)
{
	for (size_t i = 0; i < result->n_entries; i++) {
		const struct profile_entry *is = &result->entries[i];
		const struct profile_entry *was = profile_find(source, is->path);

		assert_non_null(was);
		assert_int_equal(is->size_bytes, was->size_bytes);
		assert_int_equal(is->flags, was->flags);
		assert_int_equal(is->first_use_ms, was->first_use_ms);
		assert_int_equal(is->order, was->order);
		assert_int_equal(is->n_reads, 1);
		assert_int_equal(is->reads->length_bytes, was->reads->length_bytes);
	}
}

static void test_selecting_and_merging_keep_attributes(void **state UNUSED)
{
	uint64_t seed = 1;

	for (int round = 0; round < N_ROUNDS; round++) {
		AUTO_PROFILE source = random_profile(&seed), other = random_profile(&seed);
		AUTO_PROFILE inside = { 0 }, outside = { 0 };

		assert_int_equal(profile_select(&source, PROFILE_INSIDE, &other, &inside), 0);
		assert_int_equal(profile_select(&source, PROFILE_OUTSIDE, &other, &outside), 0);
		assert_attributes_kept(&inside, &source);
		assert_attributes_kept(&outside, &source);
		assert_int_equal(profile_add_all(&inside, &outside), 0);
		assert_int_equal(inside.n_entries, source.n_entries);
		assert_attributes_kept(&inside, &source);
	}
}

static void test_learning_keeps_attributes(void **state UNUSED)
{
	uint64_t seed = 2, dropped_bytes = 0;

	for (int round = 0; round < N_ROUNDS; round++) {
		AUTO(observation_done)
		struct observation boot = { .use_known = true, .kernel_release = "6.1" };
		AUTO(evidence_done) struct evidence evidence = { 0 };
		AUTO_PROFILE source = random_profile(&seed), learnt = { 0 };
		AUTO(list_done) struct list list = { 0 };
		struct learn_result outcome;

		boot.used = random_profile(&seed);
		for (size_t i = 0; i < source.n_entries; i++)
			list_add_file(&list, source.entries[i].path, (struct list_file){ 0 });
		assert_int_equal(profile_add_all(&learnt, &source), 0);
		for (int i = 0; i <= REMEMBERED_DISUSE; i++) {
			assert_int_equal(
				learn_from_boot(&learnt, &list, &boot, &evidence, &outcome), 0);
			dropped_bytes += outcome.dropped_bytes;
		}
		assert_attributes_kept(&learnt, &source);
	}
	assert_true(dropped_bytes > 0);
}

static void test_the_text_keeps_the_order_of_use(void **state UNUSED)
{
	uint64_t seed = 3;

	for (int round = 0; round < N_ROUNDS; round++) {
		AUTO_PROFILE source = random_profile(&seed), again = { 0 };
		AUTO_FREE char *text = NULL;
		size_t n_bytes;

		assert_int_equal(profile_format(&source, &text, &n_bytes), 0);
		assert_int_equal(profile_parse(&again, text, n_bytes, NULL), 0);
		assert_int_equal(profile_normalize(&again), 0);
		assert_int_equal(again.n_entries, source.n_entries);
		assert_attributes_kept(&again, &source);
	}
}

static void test_the_budget_leaves_out_the_last_lines(void **state UNUSED)
{
	static const char *const paths[] = { "/first", "/second", "/third" };
	static const enum disk_kind disks[] = { DISK_HDD, DISK_FLASH };
	AUTO(list_done) struct list list = { 0 };

	list_add_filesystem(&list, "/", (struct list_filesystem){ 0 });
	/* The last line lies first on the disk. */
	for (uint32_t i = 0; i < N_ELEMENTS(paths); i++) {
		list_add_file(&list, paths[i], (struct list_file){ 0 });
		list_add_extent(&list, (struct list_extent){ .physical_bytes = (i + 1) * GIB,
							     .length_bytes = PAGE,
							     .file = N_ELEMENTS(paths) - 1 - i,
							     .first_use_ms = TIME_UNKNOWN,
							     .kind = EXTENT_DATA });
	}
	for (size_t i = 0; i < N_ELEMENTS(disks); i++) {
		const struct schedule_rules rules = { .disk = disks[i], .budget_bytes = 2 * PAGE };
		struct schedule schedule;

		assert_int_equal(schedule_make(&list, &rules, &schedule), 0);
		AUTO_FREE struct list_extent *reads = schedule.reads;
		assert_int_equal(schedule.n_reads, 2);
		assert_int_equal(reads[0].file, disks[i] == DISK_HDD ? 1 : 0);
		assert_int_equal(reads[1].file, disks[i] == DISK_HDD ? 0 : 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_selecting_and_merging_keep_attributes),
		cmocka_unit_test(test_learning_keeps_attributes),
		cmocka_unit_test(test_the_text_keeps_the_order_of_use),
		cmocka_unit_test(test_the_budget_leaves_out_the_last_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
