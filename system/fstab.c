/* Reads fstab without libmount, which klibc lacks. */
#include "system/fstab.h"

#include <stdio.h>

#include "base/text.h"
#include "system/in_root.h"

#define BLANKS " \t"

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
		struct text line = text_take_line(&rest), source = text_take_word(&line, BLANKS);
		struct fstab_entry entry = { .mount_point = "" };

		take_path(text_take_word(&line, BLANKS), entry.mount_point);
		if (text_skip(&source, "#") || !entry.mount_point[0] ||
		    !path_is_under(folder, entry.mount_point) ||
		    strlen(entry.mount_point) < strlen(best.mount_point))
			continue;
		text_take_word(&line, BLANKS);
		apply_options(&entry, source, text_take_word(&line, BLANKS));
		best = entry;
	}
	return best;
}

struct fstab_entry fstab_find_in_root(int root_fd, const char *folder)
{
	AUTO_FREE char *table = in_root_read_text(root_fd, "/etc/fstab", MIB);

	return fstab_find(table ?: "", strlen(table ?: ""), folder);
}

void fstab_follow_bind(int root_fd, char folder[SETTING_PATH_BYTES])
{
	struct fstab_entry entry = fstab_find_in_root(root_fd, folder);
	char source[2 * SETTING_PATH_BYTES];

	if (!entry.bound_folder[0] || entry.in_initramfs || entry.read_only ||
	    strcmp(entry.mount_point, "/") == 0)
		return;
	snprintf(source, sizeof(source), "%s%s", entry.bound_folder,
		 folder + strlen(entry.mount_point));
	path_tidy(source);
	if (strlen(source) < SETTING_PATH_BYTES)
		memcpy(folder, source, strlen(source) + 1);
}
