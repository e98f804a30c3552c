/* Decoding UTF-8 at the edges of each length, and every kind of bad sequence. */
#include "base/utf8.h"
#include "tests/unit/unit.h"

static void test_the_first_and_last_code_of_each_length(void **state UNUSED)
{
	static const int32_t codes[] = { 1,	 0x7f,	 0x80,	 0x7ff,	  0x800,
					 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff };
	const char *text = "\x01\x7f\xc2\x80\xdf\xbf\xe0\xa0\x80\xed\x9f\xbf\xee\x80\x80"
			   "\xef\xbf\xbf\xf0\x90\x80\x80\xf4\x8f\xbf\xbf";

	assert_true(utf8_is_valid(text));
	for (size_t i = 0; i < N_ELEMENTS(codes); i++)
		assert_int_equal(utf8_take(&text), codes[i]);
	assert_string_equal(text, "");
}

static void test_bad_sequences_are_refused(void **state UNUSED)
{
	static const char *const bad[] = {
		"\x80",		"\xff",		"\xf8\x88\x80\x80\x80", /* no such first byte */
		"\xc1\xbf",	"\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf",	/* overlong */
		"\xed\xa0\x80", "\xed\xbf\xbf", "\xf4\x90\x80\x80",	/* no such code */
		"\xc3",		"\xe2\x82",	"\xf0\x9f\x98",		/* cut short */
	};

	for (size_t i = 0; i < N_ELEMENTS(bad); i++) {
		const char *rest = bad[i];

		assert_false(utf8_is_valid(bad[i]));
		assert_int_equal(utf8_take(&rest), -1);
		assert_true(rest > bad[i]);
	}
}

static void test_a_cut_sequence_leaves_the_next_character(void **state UNUSED)
{
	const char *text = "\xe2\x82/";

	assert_int_equal(utf8_take(&text), -1);
	assert_string_equal(text, "/");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_first_and_last_code_of_each_length),
		cmocka_unit_test(test_bad_sequences_are_refused),
		cmocka_unit_test(test_a_cut_sequence_leaves_the_next_character),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
