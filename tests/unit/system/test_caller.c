/* Whose command it is, by the variables of sudo and its like, and by the login. */
#include <stdlib.h>
#include <string.h>

#include "system/caller.h"
#include "tests/unit/unit.h"

/* Every system has these two, under one name or another. */
#define FIRST 1
#define SECOND 2
#define NO_ACCOUNT 2000000123

static const char *name_of(uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	return user ? user->pw_name : "?";
}

static int clear_variables(void **state UNUSED)
{
	return clearenv();
}

static void assert_caller(uid_t login_uid, uid_t uid, enum caller_source source)
{
	struct caller caller = { 0 };

	assert_int_equal(caller_find(login_uid, &caller, NULL), 0);
	assert_int_equal(caller.user ? caller.user->pw_uid : 0, uid);
	assert_int_equal(caller.source, source);
}

static void assert_refused(uid_t login_uid, const char *text)
{
	struct caller caller;
	struct fault fault;

	assert_true(caller_find(login_uid, &caller, &fault) < 0);
	assert_string_equal(fault.text, text);
}

static void test_each_tools_variable_comes_before_the_login(void **state UNUSED)
{
	static const char *const names[] = { "SUDO_USER", "DOAS_USER", "SUDO_UID", "PKEXEC_UID" };

	for (size_t i = 0; i < N_ELEMENTS(names); i++) {
		clearenv();
		setenv(names[i], strstr(names[i], "UID") ? "1" : name_of(FIRST), true);
		assert_caller(SECOND, FIRST, CALLER_VARIABLE);
	}
}

static void test_the_login_counts_under_su_and_under_roots_own_sudo(void **state UNUSED)
{
	assert_caller(FIRST, FIRST, CALLER_LOGIN);
	setenv("SUDO_USER", "root", true);
	setenv("DOAS_USER", "", true);
	assert_caller(FIRST, FIRST, CALLER_LOGIN);
	assert_caller(0, 0, CALLER_LOGIN);
	assert_caller(NO_LOGIN_UID, 0, CALLER_UNKNOWN);
}

static void test_variables_must_agree(void **state UNUSED)
{
	setenv("SUDO_USER", name_of(FIRST), true);
	setenv("PKEXEC_UID", "1", true);
	assert_caller(0, FIRST, CALLER_VARIABLE);
	setenv("PKEXEC_UID", "2", true);
	assert_refused(FIRST, "SUDO_USER and PKEXEC_UID name different users");
	setenv("SUDO_USER", "root", true);
	assert_caller(FIRST, SECOND, CALLER_VARIABLE);
}

static void test_an_unknown_user_is_never_taken_for_root(void **state UNUSED)
{
	static const char *const uids[] = { "x", "1x", "-1", "4294967296", "2000000123" };

	assert_refused(NO_ACCOUNT, "the user who logged in has no account here");
	for (size_t i = 0; i < N_ELEMENTS(uids); i++) {
		setenv("PKEXEC_UID", uids[i], true);
		assert_refused(0, "PKEXEC_UID names no user");
	}
	setenv("DOAS_USER", "no such user", true);
	assert_refused(0, "DOAS_USER names no user");
}

#define CLEARED(test) cmocka_unit_test_setup(test, clear_variables)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CLEARED(test_each_tools_variable_comes_before_the_login),
		CLEARED(test_the_login_counts_under_su_and_under_roots_own_sudo),
		CLEARED(test_variables_must_agree),
		CLEARED(test_an_unknown_user_is_never_taken_for_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
