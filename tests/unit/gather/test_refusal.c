/* When a live gathering is refused. */
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

/* It needs sys/types.h, which only glibc includes by the way. */
#include <ext2fs/ext2fs.h>

#include "gather/refusal.h"
#include "tests/unit/unit.h"

#define SAFE_OPTIONS "rw\nbarrier\nerrors=remount-ro\ndata=ordered\n"

static const struct ext2_super_block safe_super = {
	.s_log_block_size = 2,
	.s_state = EXT2_VALID_FS,
	.s_feature_compat = EXT3_FEATURE_COMPAT_HAS_JOURNAL,
	.s_feature_incompat = EXT3_FEATURE_INCOMPAT_EXTENTS,
};

static struct move_facts facts_of(struct ext2_super_block super, const char *options)
{
	struct move_facts facts = { "7.3.8+deb13-amd64", "#1 SMP", .page_bytes = 4096 };

	memcpy(facts.superblock, &super, sizeof(facts.superblock));
	snprintf(facts.options, sizeof(facts.options), "%s", options);
	return facts;
}

static void assert_refused(struct move_facts facts, const char *cause)
{
	assert_non_null(strstr(move_refusal(&facts) ?: "", cause));
}

#define ASSERT_SUPER_REFUSED(change, cause)                                                        \
	do {                                                                                       \
		struct ext2_super_block super = safe_super;                                        \
                                                                                                   \
		(change);                                                                          \
		assert_refused(facts_of(super, SAFE_OPTIONS), cause);                              \
	} while (0)

static void test_each_unsafe_file_system_is_named(void **state UNUSED)
{
	struct move_facts safe = facts_of(safe_super, SAFE_OPTIONS);

	assert_null(move_refusal(&safe));
	ASSERT_SUPER_REFUSED(ext2fs_clear_feature_journal(&super), "no journal");
	ASSERT_SUPER_REFUSED(ext2fs_set_feature_fast_commit(&super), "fast_commit");
	ASSERT_SUPER_REFUSED(ext2fs_clear_feature_extents(&super), "no extents");
	ASSERT_SUPER_REFUSED(ext2fs_set_feature_bigalloc(&super), "bigalloc");
	ASSERT_SUPER_REFUSED(super.s_log_block_size = 0, "pages");
	ASSERT_SUPER_REFUSED(super.s_state |= EXT2_ERROR_FS, "errors");
	ASSERT_SUPER_REFUSED(super.s_error_count = 1, "errors");
	safe.has_ima_policy = true;
	assert_refused(safe, "IMA");
}

static void test_each_unsafe_mount_is_named(void **state UNUSED)
{
	assert_refused(facts_of(safe_super, "barrier\ndata=writeback\n"), "data=ordered");
	assert_refused(facts_of(safe_super, "barrier\ndata=journal\n"), "data=ordered");
	assert_refused(facts_of(safe_super, "nobarrier\ndata=ordered\n"), "nobarrier");
	assert_refused(facts_of(safe_super, "barrier\nerrors=panic\ndata=ordered\n"),
		       "errors=panic");
}

static void test_only_kernels_with_the_fixes_pass(void **state UNUSED)
{
	static const struct {
		const char *release, *version;
		bool is_safe;
	} kernels[] = {
		{ "5.15.200", "#1 SMP", false },
		{ "6.1.190", "#1 SMP", false },
		{ "6.1.191", "#1 SMP", true },
		{ "6.1.0-28-amd64", "#1 SMP Debian 6.1.119-1 (2024-11-22)", false },
		{ "6.1.0-50-amd64", "#1 SMP Debian 6.1.195-1 (2026-11-22)", true },
		{ "6.8.0-200-generic", "#200-Ubuntu SMP", false },
		{ "6.12.74+deb13-amd64", "#1 SMP Debian 6.12.74-2", false },
		{ "6.12.75", "#1 SMP", true },
		{ "6.12.93+rpt-rpi-v8", "#1 SMP PREEMPT Debian 1:6.12.93-1+rpt1", true },
		{ "6.19.0", "#1 SMP", false },
		{ "7.0-rc1", "#1 SMP", true },
		{ "10.2.1", "#1 SMP", true },
		{ "", "", false },
	};

	for (size_t i = 0; i < N_ELEMENTS(kernels); i++) {
		struct move_facts facts = facts_of(safe_super, SAFE_OPTIONS);

		facts.kernel_release = kernels[i].release;
		facts.kernel_version = kernels[i].version;
		assert_int_equal(move_refusal(&facts) == NULL, kernels[i].is_safe);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_unsafe_file_system_is_named),
		cmocka_unit_test(test_each_unsafe_mount_is_named),
		cmocka_unit_test(test_only_kernels_with_the_fixes_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
