/* Loads the settings: parses the settings file and the kernel options, and checks each value. */
#include "system/settings.h"

#include <stdio.h>

#include "base/key_value.h"
#include "system/fstab.h"
#include "system/in_root.h"

#define MAX_SECONDS 86400

struct key {
	const char *name;
	/* Returns NULL, or what the value must be. A bad value changes nothing. */
	const char *(*parse)(const struct key *key, struct text value, void *field);
	uint16_t offset;
	uint16_t origin_offset; /* of its setting_origin, for a yes-or-no setting */
	const char *choices;	/* in the order of their enum */
};

void settings_init(struct settings *settings)
{
	memset(settings, 0, sizeof(*settings));
	settings->enabled = true;
	settings->exact = true;
	settings->watch = true;
	settings->hooks = true;
	settings->budget_bytes = BUDGET_AUTO;
	settings->timeout_s = 30;
	settings->settle_s = 20;
	settings->deadline_s = 300;
}

/* The index of a word in "a|b|c", or -ENOENT. */
static int find_choice(struct text word, const char *choices,
		       int (*compare)(const char *, const char *, size_t))
{
	struct text rest = text_of(choices);

	for (int i = 0; rest.at < rest.end; i++, text_skip(&rest, "|")) {
		struct text choice = text_take_until(&rest, "|");

		if (text_bytes(choice) == text_bytes(word) &&
		    compare(choice.at, word.at, text_bytes(word)) == 0)
			return i;
	}
	return -ENOENT;
}

static const char *parse_switch(const struct key *key, struct text value, void *field)
{
	int choice = find_choice(value, "no|yes|0|1|off|on|false|true", strncasecmp);

	(void)key;
	if (choice < 0)
		return "yes or no";
	*(bool *)field = choice % 2;
	return NULL;
}

_Static_assert(sizeof(enum replay_mode) == sizeof(unsigned), "a choice is stored as unsigned");

static const char *parse_choice(const struct key *key, struct text value, void *field)
{
	int choice = find_choice(value, key->choices, strncasecmp);

	if (choice < 0)
		return key->choices;
	*(unsigned *)field = choice;
	return NULL;
}

/* The choices after "flash" are disk models of `simulate`. A replay treats them as flash. */
static const char *parse_disk(const struct key *key, struct text value, void *field)
{
	const char *expected = parse_choice(key, value, field);

	*(unsigned *)field = MIN(*(unsigned *)field, DISK_FLASH);
	return expected;
}

static const char *parse_seconds(const struct key *key, struct text value, void *field)
{
	uint64_t seconds;

	(void)key;
	if (text_take_number(&value, MAX_SECONDS, &seconds) < 0 || value.at < value.end)
		return "a whole number of seconds, from 0 to 86400";
	*(uint32_t *)field = seconds;
	return NULL;
}

int settings_size_unit_shift(struct text name)
{
	int unit = find_choice(name, "|B|b|K|KB|KiB|M|MB|MiB|G|GB|GiB", strncasecmp);

	/* Each power of 1024 has three spellings. */
	return unit < 0 ? unit : 10 * (unit / 3);
}

static const char *parse_size(const struct key *key, struct text value, void *field)
{
	uint64_t number;
	int shift = -EINVAL;

	(void)key;
	if (find_choice(value, "auto", strncasecmp) == 0) {
		*(uint64_t *)field = BUDGET_AUTO;
		return NULL;
	}
	if (text_take_number(&value, MAX_OFFSET, &number) >= 0)
		shift = settings_size_unit_shift(text_trim(value));
	if (shift < 0 || number > MAX_OFFSET >> shift)
		return "auto, or a whole number of bytes with an optional K, M or G";
	*(uint64_t *)field = number << shift;
	return NULL;
}

/* An empty value brings the default back. */
static const char *parse_path(const struct key *key, struct text value, void *field)
{
	char path[SETTING_PATH_BYTES] = "";

	(void)key;
	if (text_bytes(value) >= sizeof(path))
		return "a path of at most 255 bytes";
	if (value.at < value.end) {
		memcpy(path, value.at, text_bytes(value));
		if (path[0] != '/' || path_climbs(path))
			return "an absolute path with no \"..\"";
		path_tidy(path);
	}
	memcpy(field, path, sizeof(path));
	return NULL;
}

static const char *parse_exclude(const struct key *key, struct text value, void *field)
{
	struct settings *settings = field;
	const char *expected;

	/* The value may be several quoted paths. fsmap/exclusions.c handles the other quotes. */
	value.at += value.at < value.end && (*value.at == '"' || *value.at == '\'');
	if (value.at == value.end)
		return "an absolute path";
	if (settings->n_excludes == MAX_EXCLUDES)
		return "one of at most 32";
	expected = parse_path(key, value, settings->exclude[settings->n_excludes]);
	if (!expected)
		settings->n_excludes++;
	return expected;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct key keys[] = {
	{ "enabled", parse_switch, FIELD(enabled), FIELD(enabled_by), NULL },
	{ "record", parse_switch, FIELD(record), FIELD(record_by), NULL },
	{ "list", parse_path, FIELD(list), 0, NULL },
	{ "state", parse_path, FIELD(state), 0, NULL },
	{ "mode", parse_choice, FIELD(mode), 0, "auto|device" },
	{ "disk", parse_disk, FIELD(disk), 0, "auto|hdd|flash|ssd|emmc" },
	{ "wait", parse_choice, FIELD(wait), 0, "auto|none|first|all" },
	{ "priority", parse_choice, FIELD(priority), 0, "auto|normal|idle" },
	{ "budget", parse_size, FIELD(budget_bytes), 0, NULL },
	{ "exact", parse_switch, FIELD(exact), FIELD(exact_by), NULL },
	{ "watch", parse_switch, FIELD(watch), FIELD(watch_by), NULL },
	{ "hooks", parse_switch, FIELD(hooks), FIELD(hooks_by), NULL },
	{ "gather", parse_switch, FIELD(gather), 0, NULL },
	{ "timeout", parse_seconds, FIELD(timeout_s), 0, NULL },
	{ "settle", parse_seconds, FIELD(settle_s), 0, NULL },
	{ "deadline", parse_seconds, FIELD(deadline_s), 0, NULL },
	{ "exclude", parse_exclude, 0, 0, NULL },
};

/* A refused setting may be a misspelt exclude if it starts like one or holds a path. */
static void note_if_exclude(struct settings *settings, struct text name, struct text value)
{
	name.end = name.at + MIN(text_bytes(name), strlen("excl"));
	if (find_choice(name, "excl", strncasecmp) == 0 || text_holds(value, '/'))
		settings->lost_exclude = true;
}

/* value is NULL for a key that stands alone, which means "yes". */
static int apply(struct settings *settings, struct text name, const struct text *value,
		 const struct setting_origin *origin, struct fault *fault)
{
	struct text given = value ? *value : text_of("yes");

	for (const struct key *key = keys; key < keys + N_ELEMENTS(keys); key++) {
		const char *expected = "given";

		if (find_choice(name, key->name, strncasecmp) < 0)
			continue;
		if (value || key->parse == parse_switch)
			expected = key->parse(key, given, (char *)settings + key->offset);
		if (!expected && key->origin_offset)
			memcpy((char *)settings + key->origin_offset, origin, sizeof(*origin));
		if (!expected)
			return 0;
		settings->lost_exclude |= key->parse == parse_exclude;
		if (!value)
			return fault_set(fault, -EINVAL, "%s needs a value", key->name);
		return fault_set(fault, -EINVAL, "%s must be %s, not \"%s\"", key->name, expected,
				 text_excerpt(given).text);
	}
	note_if_exclude(settings, name, given);
	return fault_set(fault, -EINVAL, "unknown setting \"%s\"", text_excerpt(name).text);
}

static bool is_comment(struct text text)
{
	return text.at == text.end || *text.at == '#' || *text.at == ';';
}

/* Drops a trailing comment and enclosing quotes. False, keeping them, if they enclose only part. */
static bool unwrap_value(struct text *value)
{
	struct text rest = *value;
	const char *quote = text_skip(&rest, "\"") ? "\"" : text_skip(&rest, "'") ? "'" : NULL;

	if (quote) {
		struct text inside = text_take_until(&rest, quote);

		if (text_skip(&rest, quote) && is_comment(text_trim(rest))) {
			*value = inside;
			return true;
		}
	}
	for (bool quoted = false; rest.at < rest.end; rest.at++) {
		if (!quoted && char_is_blank(rest.at[-1]) && is_comment(rest))
			break;
		quoted ^= quote && (*rest.at == '"' || *rest.at == '\'');
	}
	*value = text_trim((struct text){ value->at, rest.at });
	return !quote;
}

static int parse_line(struct settings *settings, struct text line, unsigned number,
		      struct fault *fault)
{
	struct setting_origin origin = { .in_file = true };
	struct key_value pair = key_value_split(line);

	if (text_holds(line, '\0')) {
		settings->lost_exclude = true;
		return fault_set(fault, -EINVAL, "it holds a NUL byte: save the file as UTF-8");
	}
	if (is_comment(line))
		return 0;
	if (!pair.has_value) {
		note_if_exclude(settings, pair.key, pair.key);
		return fault_set(fault, -EINVAL, "\"%s\" is not of the form KEY = VALUE",
				 text_excerpt(pair.key).text);
	}
	if (!unwrap_value(&pair.value) && find_choice(pair.key, "exclude", strncasecmp) < 0) {
		note_if_exclude(settings, pair.key, pair.value);
		return fault_set(fault, -EINVAL, "the quotes must enclose the whole value");
	}
	snprintf(origin.text, sizeof(origin.text), "'%.16s = %.16s' in " CONFIG_PATH ", line %u",
		 text_excerpt(pair.key).text, text_excerpt(pair.value).text, number);
	return apply(settings, pair.key, &pair.value, &origin, fault);
}

int settings_parse_file(struct settings *settings, const char *text, size_t n_bytes,
			struct fault *fault)
{
	struct text rest;
	int r = 0;

	if (n_bytes == 0)
		return 0;
	rest = (struct text){ text, text + n_bytes };
	settings->lost_exclude |= n_bytes > MAX_SETTINGS_BYTES || text_is_utf16(rest);
	if (n_bytes > MAX_SETTINGS_BYTES)
		return fault_set(fault, -EINVAL, "line 1: the file is past the limit of %u KiB",
				 (unsigned)(MAX_SETTINGS_BYTES / KIB));
	if (text_is_utf16(rest))
		return fault_set(fault, -EINVAL, "line 1: the text is UTF-16: save it as UTF-8");

	for (unsigned line = 1; rest.at < rest.end; line++) {
		struct fault cause;

		if (parse_line(settings, text_take_line(&rest), line, &cause) < 0 && r == 0)
			r = fault_set(fault, -EINVAL, "line %u: %s", line, cause.text);
	}
	return r;
}

static bool asks_for_rescue(struct text name, const struct text *value)
{
	static const char words[] = "emergency|-b|rescue|single|s|S|-s|1|rd.emergency|rd.rescue";
	static const char units[] =
		"emergency.target|rescue.target|runlevel1.target|system-update.target";

	if (!value)
		return find_choice(name, words, strncmp) >= 0;
	return find_choice(name, "systemd.unit|rd.systemd.unit", strncmp) >= 0 &&
	       find_choice(*value, units, strncmp) >= 0;
}

static int parse_option(struct settings *settings, struct key_value option, bool after_exclude,
			struct fault *fault)
{
	const struct text *value = option.has_value ? &option.value : NULL;
	struct setting_origin origin = { .in_file = false };
	struct text name = option.key;

	/* In "rd.bootwarm.exclude=/home /srv", the user meant /srv to be excluded too. */
	if (after_exclude && text_holds(name, '/')) {
		if (*option.whole.at == '"')
			option.whole = (struct text){ name.at, option.value.end };
		return apply(settings, text_of("exclude"), &option.whole, &origin, fault);
	}
	snprintf(origin.text, sizeof(origin.text), "the kernel option %s",
		 text_excerpt(option.whole).text);
	settings->rescue |= asks_for_rescue(name, value);
	settings->forced_fsck |= text_is(name, "forcefsck") ||
				 (text_is(name, "fsck.mode") && text_is(option.value, "force"));
	if (text_is(name, "rd.bootwarm"))
		return apply(settings, text_of("enabled"), value, &origin, fault);
	return text_skip(&name, "rd.bootwarm.") ? apply(settings, name, value, &origin, fault) : 0;
}

int settings_parse_cmdline(struct settings *settings, const char *cmdline, struct fault *fault)
{
	struct text rest = text_of(cmdline);
	bool after_exclude = false;
	int r = 0;

	for (struct key_value option; kernel_option_next(&rest, &option);) {
		size_t n_excludes = settings->n_excludes;
		struct fault cause;

		if (parse_option(settings, option, after_exclude, &cause) < 0 && r == 0)
			r = fault_set(fault, -EINVAL, "%s: %s", text_excerpt(option.whole).text,
				      cause.text);
		after_exclude = settings->n_excludes > n_excludes;
	}
	return r;
}

int settings_apply_file(struct settings *settings, int root_fd, const char *path,
			struct fault *fault)
{
	AUTO_CLOSE int fd = in_root_open_file(root_fd, path);
	AUTO_FREE char *text = NULL;
	struct fault cause;
	size_t n_bytes;
	int r;

	if (fd == -ENOENT)
		return 0;
	r = fd < 0 ? fd : read_whole_fd(fd, MAX_SETTINGS_BYTES, &text, &n_bytes);
	settings->lost_exclude |= r < 0;
	if (r < 0)
		return fault_set(fault, r, "cannot read %s: %s", path, strerror(-r));
	r = settings_parse_file(settings, text, n_bytes, &cause);
	return r < 0 ? fault_set(fault, r, "%s, %s", path, cause.text) : 0;
}

int settings_load(int root_fd, const char *cmdline, struct settings *ret, struct fault *fault)
{
	int r, cmdline_result;

	settings_init(ret);
	r = settings_apply_file(ret, root_fd, CONFIG_PATH, fault);
	ret->of_this_boot = cmdline;
	cmdline_result = settings_parse_cmdline(ret, cmdline ?: "", r < 0 ? NULL : fault);
	if (ret->state[0])
		fstab_follow_bind(root_fd, ret->state);
	return r < 0 ? r : cmdline_result;
}
