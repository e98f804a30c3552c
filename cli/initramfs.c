#include "cli/initramfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/message.h"

/* On Debian, boot loaders that keep their own copy of the image fetch the new one from here. */
#define LOADER_HOOKS "/etc/initramfs/post-update.d"
#define EXIT_NOT_RUN 127

struct kernels {
	struct dirent **entries;
	size_t n_entries;
};

static bool find_program(const struct root *root, const char *name, char path[PATH_MAX])
{
	static const char *const folders[] = { "/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
					       "/usr/bin",	  "/sbin",	    "/bin" };

	for (size_t i = 0; i < N_ELEMENTS(folders); i++) {
		snprintf(path, PATH_MAX, "%s/%s", folders[i], name);
		if (root_has(root, path))
			return true;
	}
	return false;
}

int initramfs_find_generator(const struct root *root, struct fault *fault)
{
	char path[PATH_MAX];

	/* Either alone proves nothing: mkinitramfs is in a package that can stand beside dracut. */
	if (find_program(root, "update-initramfs", path) && find_program(root, "mkinitramfs", path))
		return GENERATOR_INITRAMFS_TOOLS;
	if (find_program(root, "mkinitcpio", path))
		return fault_set(fault, -ENOTSUP,
				 "mkinitcpio makes this system's initramfs, and is not served; "
				 "replace it with dracut first");
	if (!find_program(root, "dracut", path))
		return fault_set(fault, -ENOENT,
				 "neither dracut nor initramfs-tools is installed; install one, on "
				 "Debian with 'apt install dracut'");
	return GENERATOR_DRACUT;
}

static bool uses_initramfs_tools(const struct root *root)
{
	return initramfs_find_generator(root, NULL) == GENERATOR_INITRAMFS_TOOLS;
}

static void kernels_done(struct kernels *kernels)
{
	for (size_t i = 0; i < kernels->n_entries; i++)
		free(kernels->entries[i]);
	free(kernels->entries);
}

static bool is_in_boot_folder(const struct root *root, const char *version)
{
	static const char *const names[] = { "initrd.img", "vmlinuz", "vmlinux" };
	char path[PATH_MAX];

	for (size_t i = 0; i < N_ELEMENTS(names); i++) {
		snprintf(path, sizeof(path), "/boot/%s-%s", names[i], version);
		if (root_has(root, path))
			return true;
	}
	return false;
}

/*
 * As for dracut, a kernel is installed if depmod has run on its modules. initramfs-tools goes by
 * /boot, and fails on what a removed kernel has left of its modules.
 */
static struct kernels find_kernels(const struct root *root)
{
	const char *folder = root_has(root, "/lib/modules") ? "/lib/modules" : "/usr/lib/modules";
	AUTO_CLOSE int fd = root_open_path(root, folder, O_RDONLY | O_DIRECTORY);
	bool goes_by_boot_folder = uses_initramfs_tools(root);
	struct kernels kernels = { 0 };
	int n_found = fd < 0 ? 0 : scandirat(fd, ".", &kernels.entries, NULL, versionsort);

	for (int i = 0; i < n_found; i++) {
		struct dirent *entry = kernels.entries[i];
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s/modules.dep", folder, entry->d_name);
		if (entry->d_name[0] != '.' && root_has(root, path) &&
		    (!goes_by_boot_folder || is_in_boot_folder(root, entry->d_name)))
			kernels.entries[kernels.n_entries++] = entry;
		else
			free(entry);
	}
	return kernels;
}

unsigned initramfs_count_obstacles(const struct root *root)
{
	AUTO(kernels_done) struct kernels kernels = find_kernels(root);
	unsigned n_obstacles = 0;

	if (kernels.n_entries == 0) {
		log_note(
			"no kernel is installed in /lib/modules; install one, or use --no-rebuild");
		n_obstacles++;
	}
	if (!root_has_entry(root, "/proc/self") || !root_has(root, "/dev/null")) {
		log_note(
			"a rebuild needs /proc and /dev inside %s; mount them, or use --no-rebuild",
			ESCAPED(root->folder));
		n_obstacles++;
	}
	return n_obstacles;
}

static void exec_in_root(const struct root *root, const char *path, const char *const *arguments)
{
	/* Whatever the program prints is a message, not our data. */
	if (dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && fchdir(root->fd) == 0 &&
	    (root->running || chroot(".") == 0))
		execv(path, (char *const *)arguments);
	log_note("cannot run %s: %s", path, error_text(-errno));
	_exit(EXIT_NOT_RUN);
}

static int run_in_root(const struct root *root, const char *const *arguments)
{
	const char *name = arguments[0];
	char path[PATH_MAX];
	int status;
	pid_t child;

	if (!find_program(root, name, path))
		return log_error(-ENOENT, "%s is not installed", name);
	child = fork();
	if (child == 0)
		exec_in_root(root, path, arguments);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return log_errno(-errno, "cannot run %s", name);
	if (WIFSIGNALED(status))
		return log_error(-EIO, "%s was ended by signal %d", name, WTERMSIG(status));
	if (WEXITSTATUS(status) != 0)
		return log_error(-EIO, "%s failed with exit status %d", name, WEXITSTATUS(status));
	return 0;
}

static int run_loader_hooks(const struct root *root, const char *version, const char *image)
{
	if (!root_has(root, LOADER_HOOKS))
		return 0;
	return run_in_root(root, (const char *[]){ "run-parts", "--arg", version, "--arg", image,
						   LOADER_HOOKS, NULL });
}

/*
 * dracut's default name depends on its version and on the folders in /boot, and need not be the
 * one that boots. So the images that exist are named, and dracut chooses only if there is none.
 */
static int run_dracut(const struct root *root, const char *version, bool *changed)
{
	static const struct {
		const char *prefix, *suffix;
	} names[] = { { "initrd.img-", "" }, { "initramfs-", ".img" }, { "initrd-", "" } };
	const char *dracut[] = { "dracut", "--force", "--quiet", "--kver", version, NULL, NULL };
	char image[PATH_MAX];
	int r;

	for (size_t i = 0; i < N_ELEMENTS(names); i++) {
		snprintf(image, sizeof(image), "/boot/%s%s%s", names[i].prefix, version,
			 names[i].suffix);
		if (!root_has(root, image))
			continue;
		log_note("rebuilding %s", ESCAPED(image));
		dracut[N_ELEMENTS(dracut) - 2] = image;
		r = run_in_root(root, dracut);
		if (r < 0)
			return r;
		*changed = true;
		r = run_loader_hooks(root, version, image);
		if (r < 0)
			return r;
	}
	if (*changed)
		return 0;
	log_note("rebuilding the initramfs of Linux %s", ESCAPED(version));
	r = run_in_root(root, dracut);
	*changed = r == 0;
	return r;
}

/* 0 if there is no such file. */
static ino_t find_inode(const struct root *root, const char *path)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 ? status.st_ino : 0;
}

/* It runs the loader's hooks itself. -u would report success after skipping a read-only /boot. */
static int run_update_initramfs(const struct root *root, const char *version, bool *changed)
{
	char path[PATH_MAX];
	ino_t old_image;
	int r;

	snprintf(path, sizeof(path), "/boot/initrd.img-%s", version);
	old_image = find_inode(root, path);
	r = run_in_root(root, (const char *[]){ "update-initramfs", "-c", "-k", version, NULL });
	/* A loader's hook may have failed with the new image in place. */
	*changed = r == 0 || find_inode(root, path) != old_image;
	return r;
}

int initramfs_rebuild(const struct root *root, size_t max_kernels, size_t *ret_n_changed)
{
	AUTO(kernels_done) struct kernels kernels = find_kernels(root);
	bool with_tools = uses_initramfs_tools(root);
	int r = 0;

	*ret_n_changed = 0;
	for (size_t i = 0; r == 0 && i < MIN(kernels.n_entries, max_kernels); i++) {
		const char *version = kernels.entries[i]->d_name;
		bool changed = false;

		r = with_tools ? run_update_initramfs(root, version, &changed)
			       : run_dracut(root, version, &changed);
		*ret_n_changed += changed;
	}
	return r;
}
