/* Which kernel options and policies make IMA act when a file is opened. */
#include "system/ima.h"
#include "tests/unit/unit.h"

static void test_kernel_options(void **state UNUSED)
{
	assert_true(ima_is_asked_for("ro ima_policy=tcb\n", NULL));
	assert_true(ima_is_asked_for("ima_policy=\"secure_boot|appraise_tcb\" quiet", NULL));
	assert_true(ima_is_asked_for("quiet ima_tcb", NULL));
	assert_false(ima_is_asked_for("ima_policy=secure_boot|critical_data ima_hash=sha1", NULL));
	assert_false(ima_is_asked_for("x.ima_policy=tcb ima_policy=", NULL));
	assert_false(ima_is_asked_for(NULL, NULL));
}

static void test_policy_rules(void **state UNUSED)
{
	assert_true(ima_is_asked_for(NULL, "# mine\r\n\r\n measure func=FILE_CHECK uid=0 \r\n"));
	assert_true(ima_is_asked_for(NULL, "measure func=BPRM_CHECK\nappraise fowner=0"));
	/* What Secure Boot loads. */
	assert_false(ima_is_asked_for(NULL, "measure func=KEXEC_KERNEL_CHECK\n"
					    "appraise func=MODULE_CHECK appraise_type=imasig\n"));
	assert_false(ima_is_asked_for(NULL, "dont_measure fsmagic=0x9fa0\n#measure uid=0\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_kernel_options),
		cmocka_unit_test(test_policy_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
