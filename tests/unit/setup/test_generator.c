/* Tests choosing the initramfs generator, and enabling with each one, on a scratch root. */
#include "tests/unit/temporary_root.h"

#include "setup/enable.h"
#include "setup/generator.h"
#include "setup/setup.h"

#define DRACUT_CONFIG "/etc/dracut.conf.d/50-bootwarm.conf"
#define TOOLS_CONFIG "/etc/initramfs-tools/conf.d/bootwarm"

static size_t n_messages;

static void count_message(void *context UNUSED, const char *format UNUSED, va_list arguments UNUSED)
{
	n_messages++;
}

static const struct message_sink sink = { .receive = count_message };

static void add_initramfs_tools(void)
{
	put("/usr/sbin/mkinitramfs", "");
	put("/usr/sbin/update-initramfs", "mkinitramfs -o ...");
}

static void assert_found(const char *config_path)
{
	const struct generator *found = generator_find(&root, NULL);

	assert_string_equal(found ? found->config_path : "none", config_path);
}

static void assert_refused(const char *reason)
{
	struct fault fault = { "" };

	assert_null(generator_find(&root, &fault));
	assert_non_null(strstr(fault.text, reason));
}

static void initramfs_tools_wins_only_with_both_its_programs(void **state UNUSED)
{
	put("/usr/bin/dracut", "");
	put("/usr/sbin/mkinitramfs", "");
	assert_found(DRACUT_CONFIG);
	put("/usr/sbin/update-initramfs", "dracut --force ...");
	assert_found(DRACUT_CONFIG);
	add_initramfs_tools();
	assert_found(TOOLS_CONFIG);
}

static void mkinitcpio_is_refused_even_beside_dracut(void **state UNUSED)
{
	put("/usr/bin/mkinitcpio", "");
	assert_refused("mkinitcpio");
	put("/usr/bin/dracut", "");
	assert_refused("mkinitcpio");
	add_initramfs_tools();
	assert_found(TOOLS_CONFIG);
}

static void with_no_generator_the_configured_one_is_the_default(void **state UNUSED)
{
	assert_refused("apt install dracut");
	assert_string_equal(generator_find_or_default(&root)->config_path, DRACUT_CONFIG);
	put(TOOLS_CONFIG, "");
	assert_string_equal(generator_find_or_default(&root)->config_path, TOOLS_CONFIG);
}

static void every_generator_has_the_required_fields(void **state UNUSED)
{
	for (size_t i = 0; generators[i]; i++) {
		const struct generator *generator = generators[i];

		assert_true(generator->config_path && generator->config &&
			    generator->module_files && generator->make_image &&
			    generator->list_program);
		assert_false(generator->is_installed(&root));
		assert_non_null(strstr(generator->image_path_format, "%s"));
	}
}

static void every_failed_check_reaches_the_sink(void **state UNUSED)
{
	n_messages = 0;
	assert_int_equal(setup_enable(&root, false, &sink), -ECANCELED);
	/* The generator, its module, three units, and the conclusion. */
	assert_int_equal(n_messages, 6);
	assert_false(root_has(&root, "/etc"));
}

static void disable_removes_the_folders_made_for_both_generators(void **state UNUSED)
{
	n_messages = 0;
	for (const char *const *unit = WORDS("record", "finished", "refresh"); *unit; unit++)
		put(PATH_OF("/usr/lib/systemd/system/bootwarm-%s.service", *unit), "");
	for (size_t i = 0; generators[i]; i++)
		for (const char *const *file = generators[i]->module_files; *file; file++)
			put(*file, "");
	put("/usr/bin/dracut", "");
	assert_int_equal(setup_enable(&root, false, &sink), 0);
	add_initramfs_tools();
	assert_false(setup_is_enabled(&root));
	assert_int_equal(setup_enable(&root, false, &sink), 0);
	assert_true(setup_is_enabled(&root));

	assert_int_equal(setup_disable(&root, false, &sink), DISABLED);
	assert_false(root_has(&root, "/etc"));
	assert_int_equal(setup_disable(&root, false, &sink), WAS_NOT_ENABLED);
	assert_int_equal(n_messages, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_ROOT(initramfs_tools_wins_only_with_both_its_programs),
		ON_ROOT(mkinitcpio_is_refused_even_beside_dracut),
		ON_ROOT(with_no_generator_the_configured_one_is_the_default),
		ON_ROOT(every_generator_has_the_required_fields),
		ON_ROOT(every_failed_check_reaches_the_sink),
		ON_ROOT(disable_removes_the_folders_made_for_both_generators),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
