#include "replay/fstab.h"

#include "blocklist/text.h"

static struct text take_word(struct text *line)
{
	*line = text_trim(*line);
	return text_take_until(line, " \t");
}

static bool options_say_read_only(struct text options)
{
	bool read_only = false;

	for (; options.at < options.end; text_skip(&options, ",")) {
		struct text option = text_take_until(&options, ",");

		read_only = text_is(option, "ro") || (read_only && !text_is(option, "rw"));
	}
	return read_only;
}

struct fstab_entry fstab_find(const char *table, size_t n_bytes, const char *folder)
{
	struct fstab_entry best = { .mount_point = "/" };

	for (struct text rest = { table, table + n_bytes }; rest.at < rest.end;) {
		struct text line = text_take_line(&rest), device = take_word(&line);
		struct text target = take_word(&line);
		struct fstab_entry entry = { .mount_point = "" };

		memcpy(entry.mount_point, target.at,
		       MIN(text_bytes(target), sizeof(entry.mount_point) - 1));
		if (text_skip(&device, "#") || entry.mount_point[0] != '/')
			continue;
		path_tidy(entry.mount_point);
		if (!path_is_under(folder, entry.mount_point) ||
		    strlen(entry.mount_point) < strlen(best.mount_point))
			continue;
		take_word(&line);
		entry.read_only = options_say_read_only(take_word(&line));
		best = entry;
	}
	return best;
}
