#include "replay/boot_cmdline.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "blocklist/text.h"

static void append_file(char *cmdline, int dir_fd, const char *path)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes, length = strlen(cmdline);

	if (read_whole_file(dir_fd, path, MAX_CMDLINE_BYTES, &text, &n_bytes) < 0)
		return;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")); length = strlen(cmdline))
		if (line[0] != '#')
			snprintf(cmdline + length, MAX_CMDLINE_BYTES - length, " %s", line);
}

static void append_folder(char *cmdline, const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY);
	AUTO_FREE struct dirent **entries = NULL;
	int n_entries = fd < 0 ? 0 : scandir(folder, &entries, NULL, alphasort);

	for (int i = 0; i < n_entries; i++) {
		if (fnmatch("*.conf", entries[i]->d_name, 0) == 0)
			append_file(cmdline, fd, entries[i]->d_name);
		free(entries[i]);
	}
}

void boot_cmdline_gather(char cmdline[MAX_CMDLINE_BYTES])
{
	cmdline[0] = '\0';
	append_folder(cmdline, "/etc/cmdline.d");
	append_file(cmdline, AT_FDCWD, "/etc/cmdline");
	append_file(cmdline, AT_FDCWD, "/proc/cmdline");
	append_folder(cmdline, "/run/initramfs/cmdline.d");
}

/* As dracut's getargbool: the last one counts, and any value but these three is true. */
static bool is_switched_on(const char *cmdline, const char *name)
{
	struct text rest = { cmdline, cmdline + strlen(cmdline) };
	bool on = false;

	for (; rest.at < rest.end; rest.at += rest.at < rest.end) {
		struct text option = text_take_until(&rest, " \t\r\n");

		if (text_is(text_take_until(&option, "="), name))
			on = !text_is(option, "=0") && !text_is(option, "=no") &&
			     !text_is(option, "=off");
	}
	return on;
}

bool boot_cmdline_asks_for_overlay(const char *cmdline)
{
	/* The last is for a module that Debian adds to dracut. */
	static const char *const names[] = { "rd.overlay", "rd.overlay.crypt",
					     "rd.live.overlay.overlayfs", "rootovl" };

	for (size_t i = 0; i < N_ELEMENTS(names); i++)
		if (is_switched_on(cmdline, names[i]))
			return true;
	return false;
}
