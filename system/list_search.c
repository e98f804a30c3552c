/* Finds the list for a root, the same way at boot and afterwards. */
#include "system/list_search.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "system/in_root.h"
#include "system/kernel_files.h"
#include "system/slot.h"

/* Opens the vendor list for the slot at root_fd. holder_fd is that root, or the initramfs. */
static int open_vendor_list(int root_fd, const struct settings *settings, int holder_fd,
			    char path[STATE_PATH_BYTES])
{
	struct slot slot = slot_identify(root_fd, settings->of_this_boot);

	for (size_t i = 0; i < N_SLOT_NAMES; i++) {
		int fd;

		snprintf(path, STATE_PATH_BYTES, VENDOR_FOLDER "/boot-%s.list", slot.names[i]);
		fd = slot.names[i][0] ? in_root_open_file(holder_fd, path) : -ENOENT;
		if (fd != -ENOENT)
			return fd;
	}
	snprintf(path, STATE_PATH_BYTES, VENDOR_LIST_PATH);
	return in_root_open_file(holder_fd, path);
}

/* A deployment that has no list yet borrows another's: most of their files are the same. */
static int open_newest_deployments_list(int root_fd, const struct settings *settings,
					char path[STATE_PATH_BYTES])
{
	AUTO(closedirp) DIR *names = NULL;
	AUTO_CLOSE int folder_fd = -1;
	struct stat status, newest = { 0 };

	if (!deployment_identify(root_fd, NULL))
		return -ENOENT;
	state_folder_path(root_fd, settings, path);
	folder_fd = in_root_open(root_fd, path, O_PATH);
	names = open_listing(folder_fd, ".");
	for (struct dirent *entry; names && (entry = readdir(names));)
		if (deployment_is_list_name(entry->d_name) &&
		    fstatat(folder_fd, entry->d_name, &status, 0) == 0 &&
		    status.st_mtim.tv_sec >= newest.st_mtim.tv_sec) {
			state_folder_own_file(root_fd, settings, entry->d_name, path);
			newest = status;
		}
	return newest.st_mode ? in_root_open_file(root_fd, path) : -ENOENT;
}

/* preferred is a path to try before the own list, or "". */
static int open_first(int root_fd, const struct settings *settings, const char *preferred,
		      char path[STATE_PATH_BYTES])
{
	char other[STATE_PATH_BYTES];
	int fd = -ENOENT;

	if (preferred[0]) {
		state_folder_reach(root_fd, preferred, other);
		fd = in_root_open_file(root_fd, other);
	}
	snprintf(path, STATE_PATH_BYTES, "%s", preferred);
	if (fd != -ENOENT)
		return fd;
	state_folder_own_list(root_fd, settings, path);
	fd = in_root_open_file(root_fd, path);
	if (fd != -ENOENT)
		return fd;
	/* A volatile root cannot save an own list, but its overlay's lower layer may hold one. */
	state_folder_path(root_fd, settings, other);
	sprintf(other + strlen(other), "/" LIST_NAME);
	if (state_folder_is_volatile(root_fd, settings))
		fd = in_root_open_file(root_fd, other);
	if (fd == -ENOENT)
		fd = open_vendor_list(root_fd, settings, root_fd, other);
	if (fd == -ENOENT)
		fd = open_newest_deployments_list(root_fd, settings, other);
	if (fd != -ENOENT)
		memcpy(path, other, sizeof(other));
	return fd;
}

int list_search_open(int root_fd, const struct settings *settings, char path[STATE_PATH_BYTES])
{
	return open_first(root_fd, settings, settings->list, path);
}

static int open_embedded_list(struct list_search *search)
{
	AUTO_CLOSE int initramfs_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	char embedded[STATE_PATH_BYTES];
	int fd = open_vendor_list(search->root_fd, search->settings, initramfs_fd, embedded);

	if (fd != -ENOENT)
		snprintf(search->path, STATE_PATH_BYTES, EMBEDDED_PREFIX "%.200s", embedded);
	return fd;
}

int list_search_load(struct list_search *search, struct list *ret, struct fault *fault)
{
	const char *preferred = search->failure.text[0] ? "" : search->settings->list;
	AUTO_CLOSE int fd = open_first(search->root_fd, search->settings, preferred, search->path);
	int r;

	if (fd == -ENOENT && search->in_initramfs)
		fd = open_embedded_list(search);
	if (fd == -ENOENT && !search->failure.text[0])
		fault_set(&search->failure, fd, "there is no list yet");
	search->from_setting = strcmp(search->path, preferred) == 0;
	if (fd < 0)
		return fault_set(fault, fd, "%s", error_text(fd));
	r = list_read(fd, LIST_WITHOUT_PROFILE, ret, fault);
	return r >= 0 && ret->n_extents == 0 ? fault_set(fault, -ENODATA, "it lists nothing") : r;
}

/* Only the "list" setting's list has a fallback: a new recording replaces any other bad list. */
bool list_search_fall_back(struct list_search *search, const struct fault *fault)
{
	if (search->failure.text[0])
		return false;
	fault_set(&search->failure, 0, "cannot use the list %s: %s", search->path, fault->text);
	return search->from_setting;
}
