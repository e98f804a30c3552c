/* The order of the reasons to leave a boot alone, to record it and to replay it. */
#include <string.h>

#include "system/boot_decision.h"
#include "tests/unit/unit.h"

#define ASKED "a new recording was asked for"
#define BAD_EXCLUDE "rd.bootwarm.exlude=/home"

static void expect(const char *cmdline, struct boot_facts facts, enum boot_action action,
		   const char *reason)
{
	struct boot_decision decision;
	struct settings settings;

	settings_init(&settings);
	settings_parse_cmdline(&settings, cmdline, NULL);
	facts.settings = &settings;
	decision = boot_decide(&facts);
	assert_string_equal(decision.reason, reason);
	assert_int_equal(decision.action, action);
	assert_int_equal(decision.obstacle != NULL, strstr(reason, "cannot record") != NULL);
}

#define FACTS(...) ((struct boot_facts){ __VA_ARGS__ })

static void test_reasons_to_stay_out_come_first(void **state UNUSED)
{
	struct boot_facts facts = { .kdump = true, .requested = true, .list_fault = "no list" };

	expect("rd.bootwarm.record", facts, BOOT_NONE, "this is a kdump kernel");
	expect("forcefsck", facts, BOOT_NONE, FORCED_FSCK_TEXT);
	expect("forcefsck single", facts, BOOT_NONE, RESCUE_TEXT);
	expect("single rd.bootwarm=0", facts, BOOT_NONE,
	       "turned off by the kernel option rd.bootwarm=0");
	facts.marker = MARKER_OFFLINE_UPDATE;
	expect("rd.bootwarm=0", facts, BOOT_NONE, RESCUE_TEXT);
	facts.marker = MARKER_FORCED_FSCK;
	expect("rd.bootwarm=0", facts, BOOT_NONE, FORCED_FSCK_TEXT);
}

static void test_rescue_options_do_not_reach_the_next_boot(void **state UNUSED)
{
	expect("single fsck.mode=force", FACTS(.of_next_boot = true), BOOT_REPLAY, "");
}

static void test_reasons_to_record(void **state UNUSED)
{
	struct boot_facts facts = { 0 };

	expect("", facts, BOOT_REPLAY, "");
	facts.list_fault = "no list";
	expect("", facts, BOOT_RECORD, "no list");
	facts.requested = true;
	expect("", facts, BOOT_RECORD, ASKED);
	expect("rd.bootwarm.record", facts, BOOT_RECORD,
	       ASKED " by the kernel option rd.bootwarm.record");
}

static void test_a_boot_that_cannot_record_replays_if_it_has_a_list(void **state UNUSED)
{
	expect(BAD_EXCLUDE, FACTS(.requested = true), BOOT_REPLAY,
	       ASKED "; cannot record: " LOST_EXCLUDE_TEXT);
	expect("", FACTS(.requested = true, .trace_fault = "no tracefs"), BOOT_REPLAY,
	       ASKED "; cannot record: no tracefs");
	expect("", FACTS(.requested = true, .state_fault = "read-only"), BOOT_REPLAY, "");
	expect(BAD_EXCLUDE, FACTS(.trace_fault = "no tracefs"), BOOT_REPLAY, "");
}

static void test_a_boot_that_can_do_neither_names_both_causes(void **state UNUSED)
{
	struct boot_facts facts = { .list_fault = "no list", .trace_fault = "no tracefs" };

	expect("", facts, BOOT_NONE, "no list; cannot record: no tracefs");
	facts.state_fault = "read-only";
	expect("", facts, BOOT_NONE, "no list; cannot record: read-only");
	expect(BAD_EXCLUDE, facts, BOOT_NONE, "no list; cannot record: " LOST_EXCLUDE_TEXT);
}

static void test_watching_needs_the_setting_a_state_folder_and_a_trace(void **state UNUSED)
{
	struct settings settings;

	settings_init(&settings);
	assert_true(boot_is_watched(&FACTS(.settings = &settings)));
	assert_false(boot_is_watched(&FACTS(.settings = &settings, .state_fault = "read-only")));
	assert_false(boot_is_watched(&FACTS(.settings = &settings, .trace_fault = "no tracefs")));
	settings.watch = false;
	assert_false(boot_is_watched(&FACTS(.settings = &settings)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_reasons_to_stay_out_come_first),
		cmocka_unit_test(test_rescue_options_do_not_reach_the_next_boot),
		cmocka_unit_test(test_reasons_to_record),
		cmocka_unit_test(test_a_boot_that_cannot_record_replays_if_it_has_a_list),
		cmocka_unit_test(test_a_boot_that_can_do_neither_names_both_causes),
		cmocka_unit_test(test_watching_needs_the_setting_a_state_folder_and_a_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
