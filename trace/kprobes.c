#include "trace/kprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "trace/events.h"
#include "trace/btf.h"

#define MAX_BTF_BYTES (64 * MIB)

/* "+{structure.member}(pointer)" reads that member, once its offset is filled in. */
#define IDENTITY(inode)                                                                            \
	" dev=+{super_block.s_dev}(+{inode.i_sb}(" inode ")):u32 ino=+{inode.i_ino}(" inode ")"
#define FAULTING_INODE "+{file.f_inode}(+{vm_area_struct.vm_file}(+{vm_fault.vma}($arg1)))"
#define INODE_READ "+{file.f_inode}(+{kiocb.ki_filp}($arg1))"

static const struct probe {
	enum kprobe_set set;
	const char *name, *definition;
} probes[] = {
	{ KPROBES_USE, "fault",
	  "filemap_fault" IDENTITY(FAULTING_INODE) " first=+{vm_fault.pgoff}($arg1)" },
	{ KPROBES_USE, "map",
	  "filemap_map_pages" IDENTITY(FAULTING_INODE) " first=$arg2 last=$arg3" },
	{ KPROBES_USE, "read",
	  "filemap_read" IDENTITY(
		  INODE_READ) " pos=+{kiocb.ki_pos}($arg1):u64 count=+{iov_iter.count}($arg2)" },
	/* The security hooks see every folder on a path, and whatever is done at its end. */
	{ KPROBES_LOOKUPS, "access",
	  "security_inode_permission" IDENTITY("$arg1") " mask=$arg2:u32" },
	{ KPROBES_LOOKUPS, "stat",
	  "security_inode_getattr" IDENTITY("+{dentry.d_inode}(+{path.dentry}($arg1))") },
	{ KPROBES_LOOKUPS, "follow", "security_inode_follow_link" IDENTITY("$arg2") },
	{ KPROBES_LOOKUPS, "readlink",
	  "security_inode_readlink" IDENTITY("+{dentry.d_inode}($arg1)") },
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

int kprobes_add(int tracefs_fd, const char *group, enum kprobe_set set)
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

		if (probes[i].set != set)
			continue;
		snprintf(line, sizeof(line), "p:%s/%s ", group, probes[i].name);
		r = fill_in_offsets(&btf, probes[i].definition, line, sizeof(line));
		if (r >= 0)
			r = send_probe_command(tracefs_fd, line);
	}
	if (r < 0)
		kprobes_remove(tracefs_fd, group, set);
	return r;
}

void kprobes_remove(int tracefs_fd, const char *group, enum kprobe_set set)
{
	for (size_t i = 0; i < N_ELEMENTS(probes); i++) {
		char line[64];

		snprintf(line, sizeof(line), "-:%s/%s", group, probes[i].name);
		if (probes[i].set == set)
			send_probe_command(tracefs_fd, line);
	}
}
