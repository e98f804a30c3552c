/* When stale entries are worth rewriting a list for. */
#include "tests/unit/unit.h"

#include "upkeep/changes.h"

static const struct profile nothing;

static struct changes weigh_one(const char *path, enum stale_cause cause, uint64_t listed_bytes,
				const struct profile *before)
{
	struct stale_entry entry = { (char *)path, .listed_bytes = listed_bytes, .cause = cause };

	return changes_weigh(&(struct staleness){ .entries = &entry, .n_entries = 1 }, before);
}

static struct changes weigh_folder(const char *path, const struct profile *before)
{
	struct profile_entry folder = { .path = (char *)path };
	const struct staleness staleness = { .touched_folders = { &folder, .n_entries = 1 } };

	return changes_weigh(&staleness, before);
}

static struct profile remembering(const char *file, const char *folder)
{
	struct stale_entry entry = { .path = (char *)file };
	struct profile_entry touched = { .path = (char *)folder };
	const struct staleness staleness = { &entry, 1,
					     .touched_folders = { &touched, .n_entries = 1 } };
	struct profile before = { 0 };

	assert_int_equal(profile_add(&before, "/etc/older", 0, TIME_UNKNOWN, NULL), 0);
	assert_int_equal(changes_remember(&staleness, &before), 0);
	return before;
}

static void test_nothing_stale_is_no_change(void **state UNUSED)
{
	struct changes changes = changes_weigh(&(struct staleness){ 0 }, &nothing);

	assert_false(changes.worth_rewrite || changes.names_changed);
}

static void test_a_program_is_worth_a_rewrite_each_time(void **state UNUSED)
{
	AUTO(profile_done) struct profile before = remembering("/usr/bin/sh", "/opt");

	assert_true(weigh_one("/usr/bin/sh", STALE_REPLACED, 1, &nothing).worth_rewrite);
	assert_true(weigh_one("/usr/bin/sh", STALE_REPLACED, 1, &before).worth_rewrite);
}

static void test_data_is_worth_a_rewrite_from_one_mebibyte(void **state UNUSED)
{
	static const char *const paths[] = { "/var/lib/db", "/home/a/b", "/root/c", "/tmp/d" };

	for (size_t i = 0; i < N_ELEMENTS(paths); i++) {
		assert_false(weigh_one(paths[i], STALE_REWRITTEN, MIB - 1, &nothing).worth_rewrite);
		assert_true(weigh_one(paths[i], STALE_REWRITTEN, MIB, &nothing).worth_rewrite);
	}
	assert_true(weigh_one("/variant", STALE_REWRITTEN, 1, &nothing).worth_rewrite);
}

static void test_a_setting_that_is_stale_twice_in_a_row_is_ignored(void **state UNUSED)
{
	AUTO(profile_done) struct profile before = remembering("/etc/adjtime", "/opt");

	assert_true(weigh_one("/etc/adjtime", STALE_REPLACED, 1, &nothing).worth_rewrite);
	assert_false(weigh_one("/etc/adjtime", STALE_REPLACED, 1, &before).worth_rewrite);
	assert_true(weigh_one("/etc/older", STALE_REPLACED, 1, &before).worth_rewrite);
}

static void test_an_excluded_name_always_leaves_the_list(void **state UNUSED)
{
	assert_true(weigh_one("/home/a/secret", STALE_EXCLUDED, 0, &nothing).worth_rewrite);
}

static void test_new_names_count_once_and_only_in_system_folders(void **state UNUSED)
{
	AUTO(profile_done) struct profile before = remembering("/etc/adjtime", "/usr/bin");

	assert_true(weigh_folder("/usr/bin", &nothing).names_changed);
	assert_false(weigh_folder("/usr/bin", &nothing).worth_rewrite);
	assert_false(weigh_folder("/usr/bin", &before).names_changed);
	assert_false(weigh_folder("/var/lib", &nothing).names_changed);
	assert_true(weigh_folder("/etc/systemd/system", &nothing).worth_rewrite);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_nothing_stale_is_no_change),
		cmocka_unit_test(test_a_program_is_worth_a_rewrite_each_time),
		cmocka_unit_test(test_data_is_worth_a_rewrite_from_one_mebibyte),
		cmocka_unit_test(test_a_setting_that_is_stale_twice_in_a_row_is_ignored),
		cmocka_unit_test(test_an_excluded_name_always_leaves_the_list),
		cmocka_unit_test(test_new_names_count_once_and_only_in_system_folders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
