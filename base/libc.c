/* glibc's functions, for musl. With glibc only the unit tests call them. */
#include "base/libc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

char *libc_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return (char *)(slash ? slash + 1 : path);
}

void libc_closefrom(int first_fd)
{
	/* A container's filter may refuse the call, and a pipe left open would hang its reader. */
	if (syscall(SYS_close_range, first_fd, ~0U, 0) < 0)
		for (long fd = first_fd, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
			close(fd);
}

static void execute_by_shell(const char *file, char *const *words, size_t n_words)
{
	/* The shell searches PATH again, and then reads the file itself. */
	const char *start[] = { "/bin/sh", "-c", "exec \"$0\" \"$@\"", file };
	const char *all[sizeof(start) / sizeof(*start) + n_words];

	memcpy(mempcpy(all, start, sizeof(start)), words + 1, n_words * sizeof(*words));
	execv(all[0], (char *const *)all);
}

int libc_execvp(const char *file, char *const *words)
{
	size_t n_words = 1;

	while (words[n_words])
		n_words++;
	(execvp)(file, words);
	if (errno == ENOEXEC)
		execute_by_shell(file, words, n_words);
	return -1;
}

int libc_getopt_long(int argc, char *const *argv, const char *letters, const struct option *options,
		     int *ret_index)
{
	if (*letters != '-' || optind >= argc || strcmp(argv[optind], "-") != 0)
		return (getopt_long)(argc, argv, letters, options, ret_index);
	optarg = argv[optind++];
	return 1;
}

long libc_count_cpus(void)
{
	FILE *ranges = fopen("/sys/devices/system/cpu/possible", "re");
	long n_cpus = (sysconf)(_SC_NPROCESSORS_CONF);

	if (!ranges)
		return n_cpus;
	/* As "0-3,8-11". The last number is the highest. */
	for (long cpu; fscanf(ranges, "%ld%*c", &cpu) == 1;)
		n_cpus = cpu + 1;
	fclose(ranges);
	return n_cpus;
}

struct entries {
	struct dirent **items;
	size_t n_items, capacity;
};

static int add_entry(struct entries *entries, const struct dirent *entry)
{
	struct dirent *copy;

	if (entries->n_items == entries->capacity) {
		size_t capacity = 2 * entries->capacity + 16;
		struct dirent **items =
			reallocarray(entries->items, capacity, sizeof(struct dirent *));

		if (!items)
			return ENOMEM;
		*entries = (struct entries){ items, entries->n_items, capacity };
	}
	copy = malloc(entry->d_reclen);
	if (!copy)
		return ENOMEM;
	entries->items[entries->n_items++] = memcpy(copy, entry, entry->d_reclen);
	return 0;
}

/* Closes fd. Returns an errno, or 0. */
static int read_entries(int fd, int (*filter)(const struct dirent *), struct entries *entries)
{
	DIR *folder = fdopendir(fd);
	int error = folder ? 0 : errno;

	if (!folder) {
		close(fd);
		return error;
	}
	while (error == 0) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(folder);
		if (!entry) {
			error = errno;
			break;
		}
		if (!filter || filter(entry))
			error = add_entry(entries, entry);
	}
	closedir(folder);
	return error;
}

int libc_scandirat(int dir_fd, const char *path, struct dirent ***ret,
		   int (*filter)(const struct dirent *),
		   int (*compare)(const struct dirent **, const struct dirent **))
{
	int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct entries entries = { 0 };
	int error = fd < 0 ? errno : read_entries(fd, filter, &entries);

	if (error != 0) {
		while (entries.n_items > 0)
			free(entries.items[--entries.n_items]);
		free(entries.items);
		errno = error;
		return -1;
	}
	if (compare && entries.n_items > 0)
		qsort(entries.items, entries.n_items, sizeof(struct dirent *),
		      (int (*)(const void *, const void *))compare);
	*ret = entries.items;
	return entries.n_items;
}

int libc_sched_getscheduler(pid_t pid)
{
	return syscall(SYS_sched_getscheduler, pid);
}

int libc_statx(int dir_fd, const char *path, int flags, unsigned mask, struct statx *ret)
{
	return syscall(SYS_statx, dir_fd, path, flags, mask, ret);
}
