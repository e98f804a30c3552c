/* Any input, as a file or as kernel options, leaves settings in range and a printable message. */
#undef NDEBUG
#include "system/settings.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

static void check_path(const char *path)
{
	assert(strnlen(path, SETTING_PATH_BYTES) < SETTING_PATH_BYTES);
	assert(path[0] == '\0' || path[0] == '/');
	assert(!strstr(path, "//") && !strstr(path, "/../"));
}

static void check(const struct settings *settings, int r, const struct fault *fault)
{
	assert(r == 0 || (r == -EINVAL && fault->text[0]));
	for (const char *at = fault->text; *at; at++)
		assert(*at >= ' ' && *at <= '~');
	assert(settings->mode <= MODE_DEVICE && settings->disk <= DISK_FLASH);
	assert(settings->wait <= WAIT_ALL && settings->n_excludes <= MAX_EXCLUDES);
	assert(MAX(settings->timeout_s, MAX(settings->settle_s, settings->deadline_s)) <= 86400);
	assert(settings->priority <= PRIORITY_IDLE);
	assert(settings->budget_bytes == BUDGET_AUTO || settings->budget_bytes <= MAX_OFFSET);
	check_path(settings->list);
	check_path(settings->state);
	for (size_t i = 0; i < settings->n_excludes; i++) {
		assert(settings->exclude[i][0] == '/');
		check_path(settings->exclude[i]);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
	const char *text = (const char *)bytes;
	AUTO_FREE char *cmdline = strndup(text, n_bytes);
	struct fault fault = { "" };
	struct settings settings;

	settings_init(&settings);
	check(&settings, settings_parse_file(&settings, text, n_bytes, &fault), &fault);
	check(&settings, settings_parse_cmdline(&settings, cmdline, &fault), &fault);
	return 0;
}
