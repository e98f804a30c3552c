#include "system/fstab.h"

#include "base/text.h"

static struct text take_word(struct text *line)
{
	*line = text_trim(*line);
	return text_take_until(line, " \t");
}

static void take_path(struct text word, char path[SETTING_PATH_BYTES])
{
	size_t length = 0;

	while (word.at < word.end && length < SETTING_PATH_BYTES - 1)
		path[length++] = text_take_mount_char(&word);
	path[length] = '\0';
	if (path[0] == '/')
		path_tidy(path);
	else
		path[0] = '\0';
}

static void apply_options(struct fstab_entry *entry, struct text source, struct text options)
{
	for (; options.at < options.end; text_skip(&options, ",")) {
		struct text option = text_take_until(&options, ",");

		if (text_is(option, "ro") || text_is(option, "rw"))
			entry->read_only = text_is(option, "ro");
		if (text_is(option, "bind") || text_is(option, "rbind"))
			take_path(source, entry->bound_folder);
		entry->in_initramfs |= text_is(option, "x-initrd.mount");
	}
}

struct fstab_entry fstab_find(const char *table, size_t n_bytes, const char *folder)
{
	struct fstab_entry best = { .mount_point = "/" };

	for (struct text rest = { table, table + n_bytes }; rest.at < rest.end;) {
		struct text line = text_take_line(&rest), source = take_word(&line);
		struct fstab_entry entry = { .mount_point = "" };

		take_path(take_word(&line), entry.mount_point);
		if (text_skip(&source, "#") || !entry.mount_point[0] ||
		    !path_is_under(folder, entry.mount_point) ||
		    strlen(entry.mount_point) < strlen(best.mount_point))
			continue;
		take_word(&line);
		apply_options(&entry, source, take_word(&line));
		best = entry;
	}
	return best;
}
