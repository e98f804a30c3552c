/* What exclude settings keep out, and which bad settings stop a recording. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/pattern.h"
#include "fsmap/aliases.h"
#include "record/record.h"
#include "tests/unit/unit.h"

static struct settings settings_of(const char *file, const char *cmdline)
{
	struct settings settings;

	settings_init(&settings);
	settings_parse_file(&settings, file, strlen(file), NULL);
	settings_parse_cmdline(&settings, cmdline, NULL);
	return settings;
}

static void test_patterns_go_name_by_name(void **state UNUSED)
{
	static const struct {
		const char *pattern, *path;
		bool covers;
	} cases[] = {
		{ "/", "/", true },
		{ "/home", "/home/a/b", true },
		{ "/home", "/homes", false },
		{ "/home/*", "/home", false },
		{ "/home/*", "/home/.a/b", true },
		{ "/home/*/.cache", "/home/a/b/.cache", false },
		{ "/home/**/.cache", "/home/.cache/a", true },
		{ "/**/a/b", "/a/a/a/b/c", true },
		{ "/**/a/**/b", "/b/a/c", false },
		{ "/a[1]", "/a[1]/b", true },
		{ "/a[1]", "/a1", true },
		{ "/a\\x2db", "/a\\x2db", true },
		{ "/*.jpg", "/caf\xe9.jpg", true },
	};

	for (size_t i = 0; i < N_ELEMENTS(cases); i++)
		if (pattern_covers(cases[i].pattern, cases[i].path) != cases[i].covers)
			fail_msg("%s against %s", cases[i].pattern, cases[i].path);
}

static void test_a_pattern_follows_bind_mounts(void **state UNUSED)
{
	struct mount_info items[] = {
		{ .mount_point = "/", .inner_path = "/", .device = 1, .has_sibling = true },
		{ .mount_point = "/home", .inner_path = "/data", .device = 1, .has_sibling = true },
		{ .mount_point = "/jail", .inner_path = "/", .device = 1, .has_sibling = true },
	};
	const struct mounts mounts = { .items = items, .n_items = N_ELEMENTS(items) };

	assert_true(alias_is_under(&mounts, "/data/me/.cache/a", "/home/*/.cache"));
	assert_false(alias_is_under(&mounts, "/data/me/a", "/home/*/.cache"));
	assert_true(alias_is_under(&mounts, "/etc/shadow", "/jail/*/shadow"));
	assert_false(alias_is_under(&mounts, "/etc/shadow", "/jail/*"));
}

static void test_kernel_options_take_several_paths(void **state UNUSED)
{
	struct settings settings = settings_of(
		"", "rd.bootwarm.exclude=\"/a /b\" rd.bootwarm.exclude=/c,  /d init=/e /f");

	assert_int_equal(settings.n_excludes, 3);
	assert_string_equal(settings.exclude[0], "/a /b");
	assert_string_equal(settings.exclude[2], "/d");
	assert_false(settings.lost_exclude);
}

static void assert_nothing_is_named(struct settings settings, const char *cause)
{
	AUTO(profile_done) struct profile profile = { 0 };
	struct record_result result = { 0 };
	struct page_log log = { 0 };
	struct fault fault;

	if (!settings.lost_exclude)
		fail_msg("recording goes on after: %s", cause);
	assert_int_equal(record_name_pages(&log, &settings, "/", &profile, NULL, &result, &fault),
			 -EINVAL);
	assert_string_equal(fault.text, LOST_EXCLUDE_TEXT);
	assert_int_equal(profile.n_entries, 0);
}

static void test_a_refused_exclude_stops_the_recorder(void **state UNUSED)
{
	static const char *const files[] = {
		"exclude = home", "exclude = ~/a", "exclude = /a/../b",	    "exclude =",
		"exclude /home",  "Exclude: home", "exclude += /home",	    "excludes = \"home",
		"exlude = /home", "\xff\xfew",	   "exclude = /a \\\n  /b", "exclude = [\"/a\"]",
	};
	static const char *const options[] = { "rd.bootwarm.exclude", "rd.bootwarm.exclude=home",
					       "rd.bootwarm.exlude=/home" };
	char text[1024], *end = text;

	for (size_t i = 0; i < N_ELEMENTS(files); i++)
		assert_nothing_is_named(settings_of(files[i], ""), files[i]);
	for (size_t i = 0; i < N_ELEMENTS(options); i++)
		assert_nothing_is_named(settings_of("", options[i]), options[i]);
	for (int i = 0; i <= MAX_EXCLUDES; i++)
		end = stpcpy(end, "exclude=/a\n");
	assert_nothing_is_named(settings_of(text, ""), "too many");
	sprintf(text, "exclude=/%0*d", SETTING_PATH_BYTES, 0);
	assert_nothing_is_named(settings_of(text, ""), "too long");
}

static void test_other_bad_settings_do_not(void **state UNUSED)
{
	assert_false(settings_of("[main]\ncolour = red # or /blue\nlist = a/b\nsettle = 5m\n"
				 "# exclude /home\n",
				 "rd.bootwarm.wait rd.bootwarm.state=a/b root=/dev/sda")
			     .lost_exclude);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_patterns_go_name_by_name),
		cmocka_unit_test(test_a_pattern_follows_bind_mounts),
		cmocka_unit_test(test_kernel_options_take_several_paths),
		cmocka_unit_test(test_a_refused_exclude_stops_the_recorder),
		cmocka_unit_test(test_other_bad_settings_do_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
