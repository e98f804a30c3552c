#include "replay/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "blocklist/paths.h"
#include "blocklist/text.h"
#include "replay/syscalls.h"

/* O_NONBLOCK, because a FIFO in a file's place must not stop the boot. */
static int open_in_root(int root_fd, const char *path)
{
	int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	int fd = sys_open_resolving(root_fd, path, flags | O_NOATIME, RESOLVE_IN_ROOT);

	if (fd == -EPERM)
		fd = sys_open_resolving(root_fd, path, flags, RESOLVE_IN_ROOT);
	return fd == -ENOTDIR ? -ENOENT : fd;
}

static bool exists_in_root(int root_fd, const char *path)
{
	AUTO_CLOSE int fd = sys_open_resolving(root_fd, path, O_PATH, RESOLVE_IN_ROOT);

	return fd >= 0;
}

static int apply_file(int root_fd, const char *path, struct settings *settings, struct fault *fault)
{
	AUTO_CLOSE int fd = open_in_root(root_fd, path);
	AUTO_FREE char *text = NULL;
	struct fault cause;
	size_t n_bytes;
	int r;

	if (fd == -ENOENT)
		return 0;
	r = fd < 0 ? fd : read_whole_fd(fd, MAX_SETTINGS_BYTES, &text, &n_bytes);
	if (r < 0)
		return fault_set(fault, r, "cannot read %s: %s", path, strerror(-r));
	r = settings_parse_file(settings, text, n_bytes, &cause);
	return r < 0 ? fault_set(fault, r, "%s, %s", path, cause.text) : 0;
}

int locate_settings(int root_fd, const char *cmdline, struct settings *ret, struct fault *fault)
{
	int r, cmdline_result = 0;

	settings_init(ret);
	r = apply_file(root_fd, CONFIG_PATH, ret, fault);
	if (cmdline)
		cmdline_result = settings_parse_cmdline(ret, cmdline, r < 0 ? NULL : fault);
	return r < 0 ? r : cmdline_result;
}

const char *locate_state_folder(int root_fd, const struct settings *settings)
{
	AUTO_CLOSE int fd = -1;

	if (settings->state[0])
		return settings->state;
	/* The initramfs sees only an empty /var, so there the folder's presence decides. */
	if (exists_in_root(root_fd, ROOT_STATE_FOLDER))
		return ROOT_STATE_FOLDER;
	fd = sys_open_resolving(root_fd, STATE_FOLDER, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_XDEV);
	return fd == -EXDEV ? ROOT_STATE_FOLDER : STATE_FOLDER;
}

int locate_list(int root_fd, const struct settings *settings, char path[LOCATED_PATH_BYTES])
{
	char own[LOCATED_PATH_BYTES];
	const char *candidates[] = { settings->list, own, VENDOR_LIST_PATH };

	snprintf(own, sizeof(own), "%s/" LIST_NAME, locate_state_folder(root_fd, settings));
	for (size_t i = 0; i < N_ELEMENTS(candidates); i++) {
		int fd = candidates[i][0] ? open_in_root(root_fd, candidates[i]) : -ENOENT;

		if (fd != -ENOENT) {
			snprintf(path, LOCATED_PATH_BYTES, "%s", candidates[i]);
			return fd;
		}
	}
	memcpy(path, own, sizeof(own));
	return -ENOENT;
}

bool locate_record_request(int root_fd, struct settings *settings)
{
	char path[LOCATED_PATH_BYTES];

	snprintf(path, sizeof(path), "%s/" RECORD_REQUEST_NAME,
		 locate_state_folder(root_fd, settings));
	apply_file(root_fd, path, settings, NULL);
	return exists_in_root(root_fd, path);
}

bool locate_limit(int root_fd, const struct settings *settings, uint64_t *ret_bytes)
{
	char path[LOCATED_PATH_BYTES], digits[24];
	AUTO_CLOSE int fd = -1;
	struct text text = { digits, digits };
	ssize_t n_bytes;

	snprintf(path, sizeof(path), "%s/" LIMIT_NAME, locate_state_folder(root_fd, settings));
	fd = open_in_root(root_fd, path);
	n_bytes = fd < 0 ? 0 : read(fd, digits, sizeof(digits));
	text.end += MAX(n_bytes, 0);
	return text_take_number(&text, MAX_OFFSET, ret_bytes) == 0;
}

static bool cannot_be_written(int root_fd)
{
	struct statfs filesystem;
	uint64_t read_only = 0;
	struct stat status;
	char path[64];

	if (fstat(root_fd, &status) < 0 || fstatfs(root_fd, &filesystem) < 0)
		return false;
	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/ro", (unsigned)major(status.st_dev),
		 (unsigned)minor(status.st_dev));
	read_number_file(AT_FDCWD, path, &read_only);
	return read_only || (uint32_t)filesystem.f_type == EROFS_SUPER_MAGIC_V1 ||
	       filesystem.f_type == SQUASHFS_MAGIC;
}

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

/* Most roots are mounted read-only at first, so it is fstab that tells what they become. */
bool locate_state_is_read_only(int root_fd, const struct settings *settings)
{
	const char *folder = settings->state[0] ? settings->state : "/";
	AUTO_CLOSE int fd = open_in_root(root_fd, "/etc/fstab");
	bool read_only = false;
	AUTO_FREE char *table = NULL;
	size_t n_bytes, longest = 1;

	if (fd < 0 || read_whole_fd(fd, MIB, &table, &n_bytes) < 0)
		return cannot_be_written(root_fd);
	for (struct text rest = { table, table + n_bytes }; rest.at < rest.end;) {
		struct text line = text_take_line(&rest), device = take_word(&line);
		struct text target = take_word(&line);
		char mount_point[SETTING_PATH_BYTES] = "";

		memcpy(mount_point, target.at, MIN(text_bytes(target), sizeof(mount_point) - 1));
		if (text_skip(&device, "#") || mount_point[0] != '/')
			continue;
		path_tidy(mount_point);
		if (!path_is_under(folder, mount_point) || strlen(mount_point) < longest)
			continue;
		longest = strlen(mount_point);
		take_word(&line);
		read_only = options_say_read_only(take_word(&line));
	}
	return read_only || (longest == 1 && cannot_be_written(root_fd));
}
