/* Parsing of the settings file and of kernel options. */
#include "system/settings.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static struct settings from_file(const char *text, const char *cause)
{
	struct fault fault = { "" };
	struct settings settings;
	int r;

	settings_init(&settings);
	r = settings_parse_file(&settings, text, strlen(text), &fault);
	assert_string_equal(fault.text, cause);
	assert_int_equal(r, *cause ? -EINVAL : 0);
	return settings;
}

static struct settings from_cmdline(const char *cmdline, const char *cause)
{
	struct fault fault = { "" };
	struct settings settings;
	int r;

	settings_init(&settings);
	r = settings_parse_cmdline(&settings, cmdline, &fault);
	assert_string_equal(fault.text, cause);
	assert_int_equal(r, *cause ? -EINVAL : 0);
	return settings;
}

static void assert_is_sample(const struct settings *settings)
{
	assert_false(settings->enabled);
	assert_true(settings->record);
	assert_string_equal(settings->list, "/boot/kiosk.list");
	assert_string_equal(settings->state, "/srv/boot state");
	assert_int_equal(settings->mode, MODE_DEVICE);
	assert_int_equal(settings->disk, DISK_HDD);
	assert_int_equal(settings->wait, WAIT_FIRST);
	assert_int_equal(settings->timeout_s, 5);
	assert_int_equal(settings->settle_s, 10);
	assert_int_equal(settings->deadline_s, 600);
	assert_int_equal(settings->n_excludes, 2);
	assert_string_equal(settings->exclude[0], "/home");
	assert_string_equal(settings->exclude[1], "/var/cache");
	assert_false(settings->rescue);
}

static void test_defaults(void **state UNUSED)
{
	struct settings settings = from_file("", "");

	assert_true(settings.enabled && !settings.record && !settings.rescue);
	assert_int_equal(settings.timeout_s, 30);
	assert_int_equal(settings.settle_s, 20);
	assert_int_equal(settings.deadline_s, 300);
}

static void test_version_1_is_read(void **state UNUSED)
{
	AUTO_FREE char *text = NULL;
	struct settings settings;
	size_t n_bytes;

	assert_int_equal(read_whole_file(AT_FDCWD, "tests/fixtures/v1.conf", MIB, &text, &n_bytes),
			 0);
	settings = from_file(text, "");
	assert_is_sample(&settings);
	assert_int_equal(settings.priority, PRIORITY_IDLE);
	assert_int_equal(settings.budget_bytes, 64 * MIB);
	assert_false(settings.exact || settings.watch || settings.hooks);
}

static void test_untidy_text_means_the_same(void **state UNUSED)
{
	static const char *const spellings[] = {
		"\xef\xbb\xbfwait=all\r\nlist=/a#b\r\n",
		"\n\t wait \t= ALL  \rList = //a#b/./",
		"wait = 'all' ; note\nlist = \"/a#b\"\n",
		"wait = none\nlist = /c\nwait = all\nlist = /a#b\t# note\nstate = # none\n",
	};

	for (size_t i = 0; i < N_ELEMENTS(spellings); i++) {
		struct settings settings = from_file(spellings[i], "");

		assert_int_equal(settings.wait, WAIT_ALL);
		assert_string_equal(settings.list, "/a#b");
	}
}

static void test_a_bad_line_is_named_and_changes_nothing(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "\n\ncolour\033 = red", "line 3: unknown setting \"colour?\"" },
		{ "[main]", "line 1: \"[main]\" is not of the form KEY = VALUE" },
		{ "enabled = maybe", "line 1: enabled must be yes or no, not \"maybe\"" },
		{ "disk = tape", "line 1: disk must be auto|hdd|flash|ssd|emmc, not \"tape\"" },
		{ "settle = 86401", "line 1: settle must be a whole number of seconds, "
				    "from 0 to 86400, not \"86401\"" },
		{ "settle = 5m", "line 1: settle must be a whole number of seconds, "
				 "from 0 to 86400, not \"5m\"" },
		{ "exclude = home",
		  "line 1: exclude must be an absolute path with no \"..\", not \"home\"" },
		{ "exclude =", "line 1: exclude must be an absolute path, not \"\"" },
		{ "list = \"/a", "line 1: the quotes must enclose the whole value" },
		{ "\xff\xfew", "line 1: the text is UTF-16: save it as UTF-8" },
	};
	struct settings defaults = from_file("", "");

	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		struct settings settings = from_file(cases[i][0], cases[i][1]);

		settings.lost_exclude = false;
		assert_memory_equal(&settings, &defaults, sizeof(settings));
	}
}

static void test_the_models_of_simulate_are_flash(void **state UNUSED)
{
	assert_int_equal(from_file("disk = SSD", "").disk, DISK_FLASH);
	assert_int_equal(from_cmdline("rd.bootwarm.disk=emmc", "").disk, DISK_FLASH);
}

static void test_good_settings_outlive_bad_ones(void **state UNUSED)
{
	assert_int_equal(
		from_file("a=1\ntimeout=86400\nb=2", "line 1: unknown setting \"a\"").timeout_s,
		86400);
	assert_int_equal(from_cmdline("rd.bootwarm.wait rd.bootwarm.b=2 rd.bootwarm.timeout=0",
				      "rd.bootwarm.wait: wait needs a value")
				 .timeout_s,
			 0);
}

static void test_paths_and_excludes_keep_to_their_arrays(void **state UNUSED)
{
	struct settings settings;
	char text[1024], *end = text;

	for (int i = 0; i <= MAX_EXCLUDES; i++)
		end = stpcpy(end, "exclude=/a\n");
	settings = from_file(text, "line 33: exclude must be one of at most 32, not \"/a\"");
	assert_int_equal(settings.n_excludes, MAX_EXCLUDES);

	sprintf(text, "list=/%0*d", SETTING_PATH_BYTES - 1, 0);
	assert_int_equal(settings_parse_file(&settings, text, strlen(text), NULL), -EINVAL);
	assert_int_equal(settings_parse_file(&settings, text, strlen(text) - 1, NULL), 0);
	assert_int_equal(strlen(settings.list), SETTING_PATH_BYTES - 1);
}

static void test_kernel_options_take_the_same_keys(void **state UNUSED)
{
	struct settings settings = from_cmdline(
		"root=/dev/sda1  rd.bootwarm=0 rd.bootwarm.record rd.bootwarm.mode=device "
		"rd.bootwarm.list=\"/boot/kiosk.list\" \"rd.bootwarm.state=/srv/boot state\" "
		"rd.bootwarm.disk=hdd rd.bootwarm.wait=all\trd.bootwarm.wait=first "
		"rd.bootwarm.timeout=5 rd.bootwarm.settle=10 rd.bootwarm.deadline=600 "
		"rd.bootwarm.exclude=/home/ rd.bootwarm.exclude=/var/cache\n",
		"");

	assert_is_sample(&settings);
}

static void test_the_last_switch_wins(void **state UNUSED)
{
	assert_false(from_cmdline("rd.bootwarm=no", "").enabled);
	assert_false(from_cmdline("rd.bootwarm=1 rd.bootwarm=off", "").enabled);
	assert_false(from_cmdline("rd.bootwarm=false", "").enabled);
	assert_true(from_cmdline("rd.bootwarm=0 rd.bootwarm", "").enabled);
	assert_true(from_cmdline("rd.bootwarmer=0 note=\"a rd.bootwarm=0 b\"", "").enabled);
}

static void test_a_switch_remembers_where_it_was_set(void **state UNUSED)
{
	struct settings settings =
		from_file("\xef\xbb\xbf# Mine\r\nWatch=\"off\" # for now\r\nenabled = 0\n", "");

	assert_string_equal(settings.watch_by.text, "'Watch = off' in /etc/bootwarm.conf, line 2");
	assert_true(settings.enabled_by.in_file);
	assert_int_equal(
		settings_parse_cmdline(&settings, "ro rd.bootwarm=Off rd.bootwarm=maybe", NULL),
		-EINVAL);
	assert_string_equal(settings.enabled_by.text, "the kernel option rd.bootwarm=Off");
	assert_false(settings.enabled_by.in_file);
	assert_string_equal(settings.hooks_by.text, "");
}

static void test_rescue_modes_are_recognized(void **state UNUSED)
{
	static const char *const rescues[] = {
		"emergency",
		"-b",
		"rescue",
		"ro single quiet",
		"s",
		"S",
		"-s",
		"1\n",
		"rd.emergency",
		"rd.rescue",
		"systemd.unit=rescue.target",
		"rd.systemd.unit=emergency.target",
		"systemd.unit=\"runlevel1.target\"",
		"systemd.unit=system-update.target",
	};

	for (size_t i = 0; i < N_ELEMENTS(rescues); i++)
		assert_true(from_cmdline(rescues[i], "").rescue);
	assert_false(from_cmdline("splash 3 panic=1 rd.emergency=reboot a=\"b single c\" "
				  "systemd.unit=graphical.target",
				  "")
			     .rescue);
}

static void test_budget_is_a_size(void **state UNUSED)
{
	static const struct {
		const char *line;
		int result;
		uint64_t bytes;
	} cases[] = {
		{ "budget = 4096", 0, 4096 },
		{ "budget = 64m", 0, 64 * MIB },
		{ "budget = 2 GiB\r\n", 0, 2 * GIB },
		{ "budget = 512KB", 0, 512 * KIB },
		{ "budget = 0", 0, 0 },
		{ "budget = auto", 0, BUDGET_AUTO },
		{ "budget = 1.5G", -EINVAL, BUDGET_AUTO },
		{ "budget = M", -EINVAL, BUDGET_AUTO },
		{ "budget = 99999999999G", -EINVAL, BUDGET_AUTO },
	};

	for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
		struct settings settings;

		settings_init(&settings);
		assert_int_equal(
			settings_parse_file(&settings, cases[i].line, strlen(cases[i].line), NULL),
			cases[i].result);
		assert_int_equal(settings.budget_bytes, cases[i].bytes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_budget_is_a_size),
		cmocka_unit_test(test_defaults),
		cmocka_unit_test(test_version_1_is_read),
		cmocka_unit_test(test_untidy_text_means_the_same),
		cmocka_unit_test(test_a_bad_line_is_named_and_changes_nothing),
		cmocka_unit_test(test_the_models_of_simulate_are_flash),
		cmocka_unit_test(test_good_settings_outlive_bad_ones),
		cmocka_unit_test(test_paths_and_excludes_keep_to_their_arrays),
		cmocka_unit_test(test_kernel_options_take_the_same_keys),
		cmocka_unit_test(test_the_last_switch_wins),
		cmocka_unit_test(test_a_switch_remembers_where_it_was_set),
		cmocka_unit_test(test_rescue_modes_are_recognized),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
