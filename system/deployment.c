/* Finds a root among the deployments of a sysroot by its inode, which needs no kernel option. */
#include "system/deployment.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/syscalls.h"
#include "base/text.h"
#include "system/kernel_files.h"

#define CHECKSUM_DIGITS 64
#define LIST_CHECKSUM_DIGITS 12
#define MAX_SERIAL_DIGITS 8
#define LIST_PREFIX "boot-"
#define LIST_SUFFIX ".list"

/* What follows CHECKSUM.SERIAL at the start of a name, or NULL. */
static const char *skip_name(const char *name, size_t n_checksum_digits)
{
	size_t n_digits = strspn(name, "0123456789abcdef");

	if (n_digits != n_checksum_digits || name[n_digits] != '.')
		return NULL;
	name += n_digits + 1;
	n_digits = strspn(name, "0123456789");
	return n_digits > 0 && n_digits <= MAX_SERIAL_DIGITS ? name + n_digits : NULL;
}

bool deployment_is_name(const char *name)
{
	const char *rest = skip_name(name, CHECKSUM_DIGITS);

	return rest && !*rest;
}

bool deployment_is_list_name(const char *name)
{
	struct text text = text_of(name);
	const char *rest =
		text_skip(&text, LIST_PREFIX) ? skip_name(text.at, LIST_CHECKSUM_DIGITS) : NULL;

	return rest && strcmp(rest, LIST_SUFFIX) == 0;
}

/* Looks for the deployment with that list name if there is one, and else for the root. */
struct search {
	const char *list_name;
	struct stat root;
	struct deployment found;
};

static bool is_sought(const struct search *search, int folder_fd, const char *name)
{
	struct stat status;

	if (search->list_name)
		return strcmp(search->list_name, search->found.list_name) == 0;
	return fstatat(folder_fd, name, &status, 0) == 0 && status.st_dev == search->root.st_dev &&
	       status.st_ino == search->root.st_ino;
}

static bool search_stateroot(int stateroots_fd, const char *stateroot, struct search *search)
{
	AUTO(closedirp) DIR *names = NULL;
	char folder[STATEROOT_VAR_BYTES];

	if (snprintf(search->found.var, STATEROOT_VAR_BYTES,
		     OSTREE_SYSROOT OSTREE_STATEROOTS "/%s/var", stateroot) >= STATEROOT_VAR_BYTES)
		return false;
	sprintf(folder, "%.80s/deploy", stateroot);
	names = open_listing(stateroots_fd, folder);
	for (struct dirent *entry; names && (entry = readdir(names));) {
		if (!deployment_is_name(entry->d_name))
			continue;
		sprintf(search->found.list_name, LIST_PREFIX "%.*s%.*s" LIST_SUFFIX,
			LIST_CHECKSUM_DIGITS, entry->d_name, 1 + MAX_SERIAL_DIGITS,
			entry->d_name + CHECKSUM_DIGITS);
		if (is_sought(search, dirfd(names), entry->d_name))
			return true;
	}
	return false;
}

static bool search_sysroot(int root_fd, const char *sysroot, struct search *search)
{
	AUTO_CLOSE int fd = sys_open_resolving(root_fd, sysroot, O_PATH, RESOLVE_NO_SYMLINKS);
	AUTO(closedirp) DIR *stateroots = fd < 0 ? NULL : open_listing(fd, "." OSTREE_STATEROOTS);

	if (!stateroots || fstat(root_fd, &search->root) < 0)
		return false;
	for (struct dirent *entry; (entry = readdir(stateroots));)
		if (entry->d_name[0] != '.' &&
		    search_stateroot(dirfd(stateroots), entry->d_name, search))
			return true;
	return false;
}

/* A booted deployment has its sysroot mounted inside it. */
static bool search_inside_and_above(int root_fd, struct search *search)
{
	return search_sysroot(root_fd, "." OSTREE_SYSROOT, search) ||
	       search_sysroot(root_fd, DEPLOYMENT_TO_SYSROOT, search);
}

bool deployment_identify(int root_fd, struct deployment *ret)
{
	struct search search = { 0 };
	bool is_found = search_inside_and_above(root_fd, &search);

	if (is_found && ret)
		*ret = search.found;
	return is_found;
}

bool deployment_has_list_name(int root_fd, const char *list_name)
{
	return search_inside_and_above(root_fd, &(struct search){ .list_name = list_name });
}

int deployment_open_sysroot_above(int root_fd)
{
	if (search_sysroot(root_fd, "." OSTREE_SYSROOT, &(struct search){ 0 }) ||
	    !search_sysroot(root_fd, DEPLOYMENT_TO_SYSROOT, &(struct search){ 0 }))
		return -ENOENT;
	return sys_open_resolving(root_fd, DEPLOYMENT_TO_SYSROOT, O_PATH, 0);
}
