/* Defines bootwarm's kprobes, with structure offsets from the kernel's BTF. */
#include "trace/trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "trace/btf.h"

#define MAX_BTF_BYTES (64 * MIB)

/* "+{structure.member}(pointer)" reads that member, once its offset is filled in. */
#define IDENTITY(inode)                                                                            \
	" dev=+{super_block.s_dev}(+{inode.i_sb}(" inode ")):u32 ino=+{inode.i_ino}(" inode ")"
#define FAULTING_INODE "+{file.f_inode}(+{vm_area_struct.vm_file}(+{vm_fault.vma}($arg1)))"
#define INODE_READ "+{file.f_inode}(+{kiocb.ki_filp}($arg1))"

static const struct kprobe {
	enum kprobe_set set;
	const char *name, *definition;
} kprobes[] = {
	{ KPROBES_USE, "fault",
	  "filemap_fault" IDENTITY(FAULTING_INODE) " first=+{vm_fault.pgoff}($arg1)" },
	{ KPROBES_USE, "map",
	  "filemap_map_pages" IDENTITY(FAULTING_INODE) " first=$arg2 last=$arg3" },
	{ KPROBES_USE, "read",
	  "filemap_read" IDENTITY(
		  INODE_READ) " pos=+{kiocb.ki_pos}($arg1):u64 count=+{iov_iter.count}($arg2)" },
	/* The security hooks are called for every folder on a path, and for its last name. */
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

/* Appends to kprobe_events: truncating it would delete other tracers' kprobes. */
static int send_command(int tracefs_fd, const char *command)
{
	AUTO_CLOSE int fd = openat(tracefs_fd, "kprobe_events", O_WRONLY | O_APPEND, 0);

	return fd < 0 ? -errno : write_all(fd, command, strlen(command));
}

int kprobes_add(const struct trace *trace, enum kprobe_set set)
{
	AUTO(btf_done) struct btf btf = { 0 };
	AUTO_FREE char *bytes = NULL;
	size_t n_bytes;
	int r;

	if (set == KPROBES_USE && faccessat(trace->tracefs_fd, USE_EVENT_PATH, F_OK, 0) == 0)
		return 0;
	r = read_whole_file(AT_FDCWD, trace->btf_path, MAX_BTF_BYTES, &bytes, &n_bytes);
	if (r >= 0)
		r = btf_parse(&btf, bytes, n_bytes);
	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(kprobes); i++) {
		char line[512];

		if (kprobes[i].set != set)
			continue;
		snprintf(line, sizeof(line), "p:%s/%s ", trace->name, kprobes[i].name);
		r = fill_in_offsets(&btf, kprobes[i].definition, line, sizeof(line));
		if (r >= 0)
			r = send_command(trace->tracefs_fd, line);
	}
	if (r < 0)
		kprobes_remove(trace, set);
	return r;
}

void kprobes_remove(const struct trace *trace, enum kprobe_set set)
{
	for (size_t i = 0; i < N_ELEMENTS(kprobes); i++) {
		char line[64];

		snprintf(line, sizeof(line), "-:%s/%s", trace->name, kprobes[i].name);
		if (kprobes[i].set == set)
			send_command(trace->tracefs_fd, line);
	}
}
