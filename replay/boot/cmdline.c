/* Gathers the kernel options from /proc and from dracut's files, in dracut's order. */
#include "replay/boot/cmdline.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/key_value.h"
#include "system/kernel_files.h"

struct name {
	char text[256];
};

static void append_file(char *cmdline, int dir_fd, const char *path)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes, length = strlen(cmdline);

	read_whole_file(dir_fd, path, MAX_CMDLINE_BYTES, &text, &n_bytes);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")); length = strlen(cmdline))
		if (line[0] != '#')
			snprintf(cmdline + length, MAX_CMDLINE_BYTES - length, " %s", line);
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return strcmp(a->text, b->text);
}

/* Appends the *.conf files in name order. klibc's scandir() overruns its array, so is not used. */
static void append_folder(char *cmdline, const char *path)
{
	AUTO_FREE struct name *names = NULL;
	size_t n_names = 0, capacity = 0;
	AUTO(closedirp) DIR *folder = open_listing(AT_FDCWD, path);

	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] != '.' && fnmatch("*.conf", entry->d_name, 0) == 0 &&
		    ARRAY_RESERVE(names, capacity, n_names + 1) == 0)
			snprintf(names[n_names++].text, sizeof(names->text), "%s", entry->d_name);
	if (names)
		qsort(names, n_names, sizeof(*names), compare_names);
	for (size_t i = 0; i < n_names; i++)
		append_file(cmdline, dirfd(folder), names[i].text);
}

void boot_cmdline_gather(char cmdline[MAX_CMDLINE_BYTES])
{
	cmdline[0] = '\0';
	append_folder(cmdline, "/etc/cmdline.d");
	append_file(cmdline, AT_FDCWD, "/etc/cmdline");
	append_file(cmdline, AT_FDCWD, KERNEL_OPTIONS_PATH);
	append_folder(cmdline, "/run/initramfs/cmdline.d");
}

/* As dracut's getargbool: the last one counts, and any value but these three is true. */
static bool is_switched_on(const char *cmdline, const char *name)
{
	struct text rest = text_of(cmdline);
	bool on = false;

	for (struct key_value option; kernel_option_next(&rest, &option);)
		if (text_is(option.key, name))
			on = !text_is(option.value, "0") && !text_is(option.value, "no") &&
			     !text_is(option.value, "off");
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
