/* Makes the kernel show which pages are really used, and not only which it reads. */
#include "replay/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blocklist/trace_events.h"
#include "replay/btf.h"

#define DEBUGFS_PATH RUN_FOLDER "/debugfs"
#define MAX_BTF_BYTES (64 * MIB)

/* "+{structure.member}(pointer)" reads that member, once its offset is filled in. */
#define INODE_OF(file) "+{file.f_inode}(" file ")"
#define IDENTITY_OF(file)                                                                          \
	" dev=+{super_block.s_dev}(+{inode.i_sb}(" INODE_OF(                                       \
		file) ")):u32 ino=+{inode.i_ino}(" INODE_OF(file) ")"
#define FAULTING_FILE "+{vm_area_struct.vm_file}(+{vm_fault.vma}($arg1))"
#define FILE_READ "+{kiocb.ki_filp}($arg1)"

/* Before Linux 6.12 has events for them, these three functions are how a cached page gets used. */
static const struct {
	const char *name, *definition;
} probes[] = {
	{ "fault", "filemap_fault" IDENTITY_OF(FAULTING_FILE) " first=+{vm_fault.pgoff}($arg1)" },
	{ "map", "filemap_map_pages" IDENTITY_OF(FAULTING_FILE) " first=$arg2 last=$arg3" },
	{ "read",
	  "filemap_read" IDENTITY_OF(
		  FILE_READ) " pos=+{kiocb.ki_pos}($arg1):u64 count=+{iov_iter.count}($arg2)" },
};

static int fill_in_offsets(const struct btf *btf, const char *text, char *line, size_t line_bytes)
{
	size_t length = strlen(line);

	for (char names[64]; *text && length + 16 < line_bytes; text++) {
		char *member = names;
		int offset;

		if (*text != '{') {
			line[length++] = *text;
			continue;
		}
		text += snprintf(names, sizeof(names), "%.*s", (int)strcspn(text + 1, "}"),
				 text + 1) +
			1;
		strsep(&member, ".");
		offset = btf_member_offset(btf, names, member);
		if (offset < 0)
			return offset;
		length += snprintf(line + length, line_bytes - length, "%d", offset);
	}
	line[length] = '\0';
	return 0;
}

/* Other tracers' probes are in the same file: opening it in any other way would delete them. */
static int send_probe_command(int tracefs_fd, const char *command)
{
	AUTO_CLOSE int fd = openat(tracefs_fd, "kprobe_events", O_WRONLY | O_APPEND, 0);

	return fd < 0 ? -errno : write_all(fd, command, strlen(command));
}

int boot_add_probes(int tracefs_fd)
{
	AUTO(btf_done) struct btf btf = { 0 };
	AUTO_FREE char *bytes = NULL;
	size_t n_bytes;
	int r;

	r = read_whole_file(AT_FDCWD, KERNEL_BTF_PATH, MAX_BTF_BYTES, &bytes, &n_bytes);
	if (r >= 0)
		r = btf_parse(&btf, bytes, n_bytes);
	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(probes); i++) {
		char line[512];

		snprintf(line, sizeof(line), "p:" PROBE_GROUP "/%s ", probes[i].name);
		r = fill_in_offsets(&btf, probes[i].definition, line, sizeof(line));
		if (r >= 0)
			r = send_probe_command(tracefs_fd, line);
	}
	if (r < 0)
		boot_remove_probes(tracefs_fd);
	return r;
}

void boot_remove_probes(int tracefs_fd)
{
	for (size_t i = 0; i < N_ELEMENTS(probes); i++) {
		char line[64];

		snprintf(line, sizeof(line), "-:" PROBE_GROUP "/%s", probes[i].name);
		send_probe_command(tracefs_fd, line);
	}
}

/* The descriptor outlives the mount, which nobody else gets to see. */
void boot_open_fault_around(struct saved_setting *saved)
{
	*saved = (struct saved_setting){ .fd = -1 };
	mkdir(DEBUGFS_PATH, 0700);
	if (mount("debugfs", DEBUGFS_PATH, "debugfs", 0, NULL) == 0) {
		saved->fd = open(DEBUGFS_PATH "/" FAULT_AROUND_NAME, O_RDWR);
		umount2(DEBUGFS_PATH, MNT_DETACH);
	}
	rmdir(DEBUGFS_PATH);
}

bool boot_suspend_fault_around(struct saved_setting *saved)
{
	static const char one_page[] = "4096";

	if (saved->changed || read(saved->fd, saved->value, sizeof(saved->value) - 1) <= 0)
		return saved->changed;
	/* So that it can be put back even if this process is killed. */
	saved->value[strcspn(saved->value, "\n")] = '\0';
	boot_report(FAULT_AROUND_NAME "=%s", saved->value);
	saved->changed = write_all(saved->fd, one_page, strlen(one_page)) == 0;
	return saved->changed;
}

void boot_restore_setting(struct saved_setting *saved)
{
	if (TAKE(saved->changed, false))
		write_all(saved->fd, saved->value, strlen(saved->value));
	closep(&saved->fd);
}
