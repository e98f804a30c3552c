/* KEY=VALUE lines, and kernel options with their quotes. */
#include "base/key_value.h"
#include "tests/unit/unit.h"

#define ASSERT_TEXT(actual, expected) assert_string_equal(text_excerpt(actual).text, expected)

static void test_a_pair_splits_at_the_first_equals_sign(void **state UNUSED)
{
	struct key_value pair = key_value_split(text_of(" root\t= UUID=12 "));

	ASSERT_TEXT(pair.key, "root");
	ASSERT_TEXT(pair.value, "UUID=12");
	assert_true(key_value_split(text_of("empty=")).has_value);
	assert_false(key_value_split(text_of("bare")).has_value);
}

static void test_the_last_line_with_the_whole_key_wins(void **state UNUSED)
{
	const char *lines = "state=running\r\nfiles=3\n\nstate=finished\nstate\nstates=no";

	ASSERT_TEXT(key_value_find(lines, "state"), "finished");
	ASSERT_TEXT(key_value_find(lines, "states"), "no");
	ASSERT_TEXT(key_value_find(lines, "file"), "");
	ASSERT_TEXT(key_value_find(NULL, "state"), "");
}

static void test_quotes_protect_spaces_and_are_dropped(void **state UNUSED)
{
	static const char *const expected[][3] = {
		{ "quiet", "quiet", "" },
		{ "a=\"b c\"", "a", "b c" },
		{ "\"d=e f\"", "d", "e f" },
		{ "g=\"never closed", "g", "never closed" },
	};
	struct text cmdline = text_of("  quiet\ta=\"b c\"\n\"d=e f\" g=\"never closed");
	struct key_value option;

	for (size_t i = 0; i < N_ELEMENTS(expected); i++) {
		assert_true(kernel_option_next(&cmdline, &option));
		ASSERT_TEXT(option.whole, expected[i][0]);
		ASSERT_TEXT(option.key, expected[i][1]);
		ASSERT_TEXT(option.value, expected[i][2]);
	}
	assert_false(kernel_option_next(&cmdline, &option));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_pair_splits_at_the_first_equals_sign),
		cmocka_unit_test(test_the_last_line_with_the_whole_key_wins),
		cmocka_unit_test(test_quotes_protect_spaces_and_are_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
