/* Builds and checks new boot images in a work folder, then installs them or rolls back. */
#include "setup/rebuild.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>

#include "blocklist/escape.h"
#include "setup/uki.h"

/* On Debian, these hooks pass a new image to boot loaders that keep their own copy. */
#define LOCAL_LOADER_HOOKS "/etc/initramfs/post-update.d"
#define VENDOR_LOADER_HOOKS "/usr/share/initramfs/post-update.d"

struct rebuild {
	const struct root *root;
	const struct boot_images *images;
	bool with_replayer;
	const char *work_folder;
	const struct message_sink *sink;
};

/* Images of the same kernel and kind are built once, and copied to each place. */
#define NEW_PATH(rebuild, version, kind)                                                           \
	PATH_OF("%s/new-%d-%s", (rebuild)->work_folder, kind, version)
#define BACKUP_PATH(rebuild, index) PATH_OF("%s/old-%zu", (rebuild)->work_folder, index)

/* The copy gets only the permissions that both the source and the replaced file have. */
static int copy_file(const struct root *root, const char *from, const char *to)
{
	AUTO(mapped_file_done) struct mapped_file source = { 0 }, replaced = { .mode = 0777 };
	int r = root_map_file(root, from, &source);

	if (r < 0)
		return r;
	root_map_file(root, to, &replaced);
	return root_replace_file(root, to, source.bytes, source.mode & replaced.mode);
}

static int run_generator(const struct rebuild *rebuild, const char *version, const char *path,
			 bool as_uki)
{
	if (root_has(rebuild->root, path))
		return 0;
	return rebuild->images->generator->make_image(rebuild->root, version, path, as_uki,
						      rebuild->sink);
}

/*
 * Without an initramfs argument, kernel-install has dracut make one, but Debian's ukify then adds
 * the old one from /boot too. With that argument, dracut makes no UKI.
 */
static bool uki_needs_initramfs(const struct rebuild *rebuild, const char *version)
{
	return !rebuild->images->generator->is_kernel_install_plugin ||
	       (strcmp(rebuild->images->kernel_install.uki_generator, "dracut") != 0 &&
		boot_images_include(rebuild->images, version, true));
}

/* Copies only the image, so that a boot entry keeps its options and a UKI its boot counter. */
static int make_with_kernel_install(const struct rebuild *rebuild, const struct boot_image *image,
				    const char *path)
{
	const struct kernel_install *settings = &rebuild->images->kernel_install;
	const char *stage = PATH_OF("%s/boot", rebuild->work_folder);
	const char *initramfs = NEW_PATH(rebuild, image->version, IMAGE_INITRAMFS);
	bool gives_initramfs = image->is_uki && uki_needs_initramfs(rebuild, image->version);
	char staged[PATH_MAX];
	int r = gives_initramfs ? run_generator(rebuild, image->version, initramfs, false) : 0;

	if (r == 0)
		r = kernel_install_stage(rebuild->root, settings, image->version,
					 gives_initramfs ? initramfs : NULL, stage, rebuild->sink);
	if (r < 0)
		return r;
	kernel_install_find_staged(rebuild->root, settings, image->version, stage, staged);
	r = copy_file(rebuild->root, staged, path);
	root_remove_tree(rebuild->root, stage);
	return r < 0 ? sink_errno(rebuild->sink, r, "cannot take a new %s from kernel-install",
				  ESCAPED(image->path))
		     : 0;
}

static int check_replayer(const struct rebuild *rebuild, const struct boot_image *image,
			  const char *initramfs)
{
	const char *program = rebuild->images->generator->list_program;
	AUTO_FREE char *listing = NULL;
	int r = root_run(rebuild->root, WORDS(program, initramfs), NULL, &listing, rebuild->sink);
	bool holds = r == 0 && strstr(listing, "/bootwarm/bootwarm-replay\n");

	if (r < 0 || holds == rebuild->with_replayer)
		return r;
	return sink_error(rebuild->sink, -EPROTO,
			  "the new %s %s bootwarm-replay; look for what %s it in the "
			  "generator's configuration",
			  ESCAPED(image->path), holds ? "still holds" : "lacks",
			  holds ? "adds" : "omits");
}

static int check_uki(const struct rebuild *rebuild, const struct boot_image *image, struct text new)
{
	const char *initramfs = PATH_OF("%s/initrd", rebuild->work_folder);
	AUTO(mapped_file_done) struct mapped_file old = { 0 };
	struct fault fault;
	int r = root_map_file(rebuild->root, image->path, &old);

	if (r < 0)
		return sink_errno(rebuild->sink, r, "cannot read %s", ESCAPED(image->path));
	r = uki_check_replacement(old.bytes, new, &fault);
	if (r < 0)
		return sink_error(rebuild->sink, r,
				  "%s %s; set that up in %s, or use --no-rebuild and make the "
				  "image yourself",
				  ESCAPED(image->path), PRINTABLE(fault.text),
				  image->kind == IMAGE_GENERATOR_UKI
					  ? "dracut.conf"
					  : "/etc/kernel or dracut.conf");
	r = root_replace_file(rebuild->root, initramfs, uki_section(new, ".initrd"), 0600);
	if (r < 0)
		return sink_errno(rebuild->sink, r, "cannot write %s", initramfs);
	return check_replayer(rebuild, image, initramfs);
}

static int make_and_check(const struct rebuild *rebuild, const struct boot_image *image)
{
	const char *path = NEW_PATH(rebuild, image->version, image->kind);
	AUTO(mapped_file_done) struct mapped_file new = { 0 };
	int r = 0;

	sink_send(rebuild->sink, "rebuilding %s", ESCAPED(image->path));
	if (image->kind == IMAGE_INITRAMFS || image->kind == IMAGE_GENERATOR_UKI)
		r = run_generator(rebuild, image->version, path, image->is_uki);
	else if (!root_has(rebuild->root, path))
		r = make_with_kernel_install(rebuild, image, path);
	if (r < 0)
		return r;
	r = root_map_file(rebuild->root, path, &new);
	if (r < 0)
		return sink_errno(rebuild->sink, r, "cannot read the new %s", ESCAPED(image->path));
	if (image->is_uki)
		return check_uki(rebuild, image, new.bytes);
	if (is_uki(new.bytes))
		return sink_error(rebuild->sink, -ENOEXEC,
				  "the new %s is a unified kernel image, not an initramfs",
				  ESCAPED(image->path));
	return check_replayer(rebuild, image, path);
}

static int back_up_image(const struct rebuild *rebuild, size_t index)
{
	const char *path = rebuild->images->items[index].path;
	int r = copy_file(rebuild->root, path, BACKUP_PATH(rebuild, index));

	if (r == 0 || r == -ENOENT || r == -ENODATA)
		return 0;
	return sink_errno(rebuild->sink, r, "cannot back up %s in %s", ESCAPED(path),
			  rebuild->work_folder);
}

static int replace_image(const struct rebuild *rebuild, const struct boot_image *image)
{
	int r = copy_file(rebuild->root, NEW_PATH(rebuild, image->version, image->kind),
			  image->path);

	return r < 0 ? sink_errno(rebuild->sink, r, "cannot replace %s", ESCAPED(image->path)) : 0;
}

/* Compares the bytes, since even a failed replacement may have renamed its file into place. */
static int restore_image(const struct rebuild *rebuild, size_t index)
{
	const char *path = rebuild->images->items[index].path;
	const char *backup = BACKUP_PATH(rebuild, index);
	AUTO(mapped_file_done) struct mapped_file old = { 0 }, current = { 0 };
	bool is_there = root_map_file(rebuild->root, path, &current) == 0;
	int r = root_map_file(rebuild->root, backup, &old);

	if (r == -ENOENT) {
		r = is_there ? root_remove(rebuild->root, path, 0) : 0;
		return r < 0 ? sink_errno(rebuild->sink, r, "cannot remove the new %s",
					  ESCAPED(path))
			     : 0;
	}
	if (r == 0 && is_there && text_bytes(current.bytes) == text_bytes(old.bytes) &&
	    memcmp(current.bytes.at, old.bytes.at, text_bytes(old.bytes)) == 0)
		return 0;
	if (r == 0)
		r = root_replace_file(rebuild->root, path, old.bytes, old.mode);
	return r < 0 ? sink_errno(rebuild->sink, r, "cannot copy the old image %s back to %s",
				  backup, ESCAPED(path))
		     : 0;
}

/* systemd-boot's hook runs kernel-install, which must not overwrite the checked images. */
static int run_loader_hooks(const struct rebuild *rebuild, const struct boot_image *image)
{
	const char *arguments[8] = { "run-parts", "--arg", image->version, "--arg", image->path };
	const char **first_folder = &arguments[5], **next = first_folder;
	bool has_loader_image = boot_images_include(rebuild->images, image->version, false);

	if (root_has(rebuild->root, LOCAL_LOADER_HOOKS))
		*next++ = LOCAL_LOADER_HOOKS;
	if (root_has(rebuild->root, VENDOR_LOADER_HOOKS))
		*next++ = VENDOR_LOADER_HOOKS;
	if (next == first_folder || !image->in_boot_folder || !root_has(rebuild->root, image->path))
		return 0;
	return root_run(rebuild->root, arguments,
			has_loader_image ? WORDS(KERNEL_INSTALL_DISABLED) : NULL, NULL,
			rebuild->sink);
}

static int install_images(const struct rebuild *rebuild, bool *ret_restored)
{
	const struct boot_images *images = rebuild->images;
	size_t n_replaced = 0, n_hooked = 0;
	int r = 0;

	while (r == 0 && n_replaced < images->n_items)
		r = replace_image(rebuild, &images->items[n_replaced++]);
	while (r == 0 && n_hooked < images->n_items)
		r = run_loader_hooks(rebuild, &images->items[n_hooked++]);
	if (r == 0)
		return 0;

	for (size_t i = 0; i < n_replaced; i++)
		*ret_restored &= restore_image(rebuild, i) == 0;
	for (size_t i = 0; i < n_hooked; i++)
		*ret_restored &= run_loader_hooks(rebuild, &images->items[i]) == 0;
	return r;
}

/*
 * Debian's SELinux policy lets depmod and mkinitramfs use only certain types of temporary files,
 * and a root login creates another type. So label the work folder, and make it TMPDIR.
 */
static void label_work_folder(const struct root *root, const char *folder, const char *context)
{
	AUTO_CLOSE int fd = root_open_path(root, folder, O_RDONLY | O_DIRECTORY);
	AUTO_CLOSE int policy_fd = open("/sys/fs/selinux/context", O_RDWR | O_CLOEXEC);

	/* Ask the policy first: root could set an unknown label, which would count as none. */
	if (context && policy_fd >= 0 && write_all(policy_fd, context, strlen(context) + 1) >= 0 &&
	    fsetxattr(fd, "security.selinux", context, strlen(context) + 1, 0) == 0)
		setenv("TMPDIR", folder, true);
}

int rebuild_images(const struct root *root, const struct boot_images *images, bool with_replayer,
		   bool *ret_restored, const struct message_sink *sink)
{
	char work_folder[] = "/var/tmp/bootwarm-XXXXXX";
	const struct rebuild rebuild = { root, images, with_replayer, work_folder, sink };
	int r = root_make_temporary_folder(root, work_folder);

	*ret_restored = true;
	if (r < 0)
		return sink_errno(sink, r, "cannot create a folder in %s", "/var/tmp");
	label_work_folder(root, work_folder, images->generator->selinux_context);
	for (size_t i = 0; r == 0 && i < images->n_items; i++)
		r = make_and_check(&rebuild, &images->items[i]) ?: back_up_image(&rebuild, i);
	if (r == 0)
		r = install_images(&rebuild, ret_restored);
	if (*ret_restored)
		root_remove_tree(root, work_folder);
	else
		sink_send(sink, "the old images are kept in %s", work_folder);
	return r;
}
