/* The history of boots in the state folder, and the limit that backoff writes beside it. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "upkeep/state.h"

static char folder[] = "/tmp/bootwarm-history-XXXXXX";
static struct root root;
static struct state_paths paths;

static int make_root(void **state UNUSED)
{
	struct settings settings;

	if (!mkdtemp(folder) || root_open(folder, &root, NULL) < 0)
		return -1;
	settings_init(&settings);
	paths = state_find(&root, &settings);
	return 0;
}

static int remove_root(void **state UNUSED)
{
	root_done(&root);
	root_open(NULL, &root, NULL);
	root_remove_tree(&root, folder);
	root_done(&root);
	return 0;
}

static void add_boot(bool recorded, uint64_t boot_ms)
{
	struct figures boot = figures_unknown();

	boot.of[FIGURE_RECORDED] = recorded;
	boot.of[FIGURE_BOOT_MS] = boot.of[FIGURE_WORKING_MS] = boot_ms;
	assert_int_equal(history_add(&root, &paths, &boot), 0);
}

static void test_a_full_history_keeps_the_recorded_boot_and_the_newest(void **state UNUSED)
{
	struct history history;

	state_forget_boots(&root, &paths);
	add_boot(true, 9000);
	for (unsigned i = 1; i <= 2 * HISTORY_BOOTS; i++)
		add_boot(false, i);
	history = history_load(&root, &paths);
	assert_int_equal(history.n_boots, HISTORY_BOOTS);
	assert_int_equal(history.boots[0].of[FIGURE_BOOT_MS], 9000);
	for (unsigned i = 1; i < HISTORY_BOOTS; i++)
		assert_int_equal(history.boots[i].of[FIGURE_BOOT_MS], HISTORY_BOOTS + 1 + i);
}

static void test_slow_boots_set_a_limit_and_a_recording_lifts_it(void **state UNUSED)
{
	AUTO_FREE char *limit = NULL;

	state_forget_boots(&root, &paths);
	add_boot(true, 9000);
	add_boot(false, 12000);
	add_boot(false, 12000);
	assert_false(root_has(&root, paths.limit));
	add_boot(false, 12000);
	assert_int_equal(root_read_text(&root, paths.limit, &limit), 0);
	assert_string_equal(limit, "0\n");
	add_boot(true, 12000);
	assert_false(root_has(&root, paths.limit));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_full_history_keeps_the_recorded_boot_and_the_newest),
		cmocka_unit_test(test_slow_boots_set_a_limit_and_a_recording_lifts_it),
	};

	return cmocka_run_group_tests(tests, make_root, remove_root);
}
