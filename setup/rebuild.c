#include "setup/rebuild.h"

#include "setup/initramfs.h"
#include "cli/message.h"
#include "setup/root_program.h"
#include "setup/uki.h"
#include "setup/work_label.h"

/* On Debian, boot loaders that keep their own copy of the image fetch the new one from here. */
#define LOCAL_LOADER_HOOKS "/etc/initramfs/post-update.d"
#define VENDOR_LOADER_HOOKS "/usr/share/initramfs/post-update.d"

struct rebuild {
	const struct root *root;
	const struct boot_images *images;
	bool with_replayer;
	const char *work_folder;
};

/* Images of one kernel and one kind share what is made. */
#define NEW_PATH(rebuild, version, kind)                                                           \
	PATH_OF("%s/new-%d-%s", (rebuild)->work_folder, kind, version)
#define BACKUP_PATH(rebuild, index) PATH_OF("%s/old-%zu", (rebuild)->work_folder, index)

/* The copy is no more open to others than the original, or than the file that it replaces. */
static int copy_file(const struct root *root, const char *from, const char *to)
{
	AUTO(mapped_file_done) struct mapped_file source = { 0 }, replaced = { .mode = 0777 };
	int r = root_map_file(root, from, &source);

	if (r < 0)
		return r;
	root_map_file(root, to, &replaced);
	return root_replace_file(root, to, source.bytes, source.mode & replaced.mode);
}

static int make_initramfs(const struct rebuild *rebuild, const char *version)
{
	const char *path = NEW_PATH(rebuild, version, IMAGE_INITRAMFS);

	return root_has(rebuild->root, path) ? 0 : initramfs_make(rebuild->root, version, path);
}

/*
 * Given no initramfs, kernel-install has dracut make one, but on Debian ukify then also takes the
 * old one in /boot. Given one, dracut makes no UKI.
 */
static bool uki_needs_initramfs(const struct rebuild *rebuild, const char *version)
{
	return !initramfs_is_made_by_dracut(rebuild->root) ||
	       (strcmp(rebuild->images->kernel_install.uki_generator, "dracut") != 0 &&
		boot_images_include(rebuild->images, version, true));
}

static void find_staged_file(const struct rebuild *rebuild, const struct boot_image *image,
			     const char *stage, char path[PATH_MAX])
{
	const char *token = rebuild->images->kernel_install.entry_token;
	const char *stem = PATH_OF("%s-%s", token, image->version);
	const char *folder = PATH_OF("%s/EFI/Linux", stage);
	AUTO(folder_names_done) struct folder_names ukis = root_list_folder(rebuild->root, folder);

	if (image->kind == IMAGE_ENTRY_INITRD) {
		format_whole_path(path, "%s/%s/%s/initrd", stage, token, image->version);
		return;
	}
	format_whole_path(path, "%s/%s.efi", folder, stem);
	/* Its name may have a boot counter, and a plugin may have put a rescue image beside it. */
	for (size_t i = 0; i < ukis.n_entries; i++)
		if (strncmp(ukis.entries[i]->d_name, stem, strlen(stem)) == 0)
			format_whole_path(path, "%s/%s", folder, ukis.entries[i]->d_name);
}

/* Only the image is taken, so an entry keeps its options, and a UKI its boot counter. */
static int make_with_kernel_install(const struct rebuild *rebuild, const struct boot_image *image,
				    const char *path)
{
	const char *stage = PATH_OF("%s/boot", rebuild->work_folder);
	const char *initramfs = NEW_PATH(rebuild, image->version, IMAGE_INITRAMFS);
	bool gives_initramfs =
		image->kind == IMAGE_INSTALLED_UKI && uki_needs_initramfs(rebuild, image->version);
	char staged[PATH_MAX];
	int r = gives_initramfs ? make_initramfs(rebuild, image->version) : 0;

	if (r == 0)
		r = kernel_install_stage(rebuild->root, &rebuild->images->kernel_install,
					 image->version, gives_initramfs ? initramfs : NULL, stage);
	if (r < 0)
		return r;
	find_staged_file(rebuild, image, stage, staged);
	r = copy_file(rebuild->root, staged, path);
	root_remove_tree(rebuild->root, stage);
	return r < 0 ? log_errno(r, "cannot take a new %s from kernel-install",
				 ESCAPED(image->path))
		     : 0;
}

static int make_image(const struct rebuild *rebuild, const struct boot_image *image,
		      const char *path)
{
	if (root_has(rebuild->root, path))
		return 0;
	if (image->kind == IMAGE_INITRAMFS)
		return make_initramfs(rebuild, image->version);
	if (image->kind == IMAGE_DRACUT_UKI)
		return initramfs_make_uki(rebuild->root, image->version, path);
	return make_with_kernel_install(rebuild, image, path);
}

static int check_replayer(const struct rebuild *rebuild, const struct boot_image *image,
			  const char *initramfs)
{
	int r = initramfs_holds_replayer(rebuild->root, initramfs);

	if (r < 0 || r == rebuild->with_replayer)
		return MIN(r, 0);
	return log_error(-EPROTO,
			 "the new %s %s bootwarm-replay; look for what %s it in the "
			 "generator's configuration",
			 ESCAPED(image->path), r ? "still holds" : "lacks", r ? "adds" : "omits");
}

static int check_uki(const struct rebuild *rebuild, const struct boot_image *image, struct text new)
{
	const char *initramfs = PATH_OF("%s/initrd", rebuild->work_folder);
	AUTO(mapped_file_done) struct mapped_file old = { 0 };
	struct fault fault;
	int r = root_map_file(rebuild->root, image->path, &old);

	if (r < 0)
		return log_errno(r, "cannot read %s", ESCAPED(image->path));
	r = uki_check_successor(old.bytes, new, &fault);
	if (r < 0)
		return log_error(r,
				 "%s %s; set that up in %s, or use --no-rebuild and make the "
				 "image yourself",
				 ESCAPED(image->path), PRINTABLE(fault.text),
				 image->kind == IMAGE_DRACUT_UKI ? "dracut.conf"
								 : "/etc/kernel or dracut.conf");
	r = root_replace_file(rebuild->root, initramfs, uki_section(new, ".initrd"), 0600);
	if (r < 0)
		return log_errno(r, "cannot write %s", initramfs);
	return check_replayer(rebuild, image, initramfs);
}

static int make_and_check(const struct rebuild *rebuild, const struct boot_image *image)
{
	const char *path = NEW_PATH(rebuild, image->version, image->kind);
	AUTO(mapped_file_done) struct mapped_file new = { 0 };
	int r;

	log_note("rebuilding %s", ESCAPED(image->path));
	r = make_image(rebuild, image, path);
	if (r < 0)
		return r;
	r = root_map_file(rebuild->root, path, &new);
	if (r < 0)
		return log_errno(r, "cannot read the new %s", ESCAPED(image->path));
	if (boot_image_is_uki(image))
		return check_uki(rebuild, image, new.bytes);
	if (uki_is_one(new.bytes))
		return log_error(-ENOEXEC, "the new %s is a unified kernel image, not an initramfs",
				 ESCAPED(image->path));
	return check_replayer(rebuild, image, path);
}

static int back_up_image(const struct rebuild *rebuild, size_t index)
{
	const char *path = rebuild->images->items[index].path;
	int r = copy_file(rebuild->root, path, BACKUP_PATH(rebuild, index));

	if (r == 0 || r == -ENOENT || r == -ENODATA)
		return 0;
	return log_errno(r, "cannot back up %s in %s", ESCAPED(path), rebuild->work_folder);
}

static int replace_image(const struct rebuild *rebuild, const struct boot_image *image)
{
	int r = copy_file(rebuild->root, NEW_PATH(rebuild, image->version, image->kind),
			  image->path);

	return r < 0 ? log_errno(r, "cannot replace %s", ESCAPED(image->path)) : 0;
}

/* Even a replacement that failed may have got as far as its rename, so the bytes decide. */
static int restore_image(const struct rebuild *rebuild, size_t index)
{
	const char *path = rebuild->images->items[index].path;
	const char *backup = BACKUP_PATH(rebuild, index);
	AUTO(mapped_file_done) struct mapped_file old = { 0 }, current = { 0 };
	bool is_there = root_map_file(rebuild->root, path, &current) == 0;
	int r = root_map_file(rebuild->root, backup, &old);

	if (r == -ENOENT) {
		r = is_there ? root_remove(rebuild->root, path, 0) : 0;
		return r < 0 ? log_errno(r, "cannot remove the new %s", ESCAPED(path)) : 0;
	}
	if (r == 0 && is_there && text_bytes(current.bytes) == text_bytes(old.bytes) &&
	    memcmp(current.bytes.at, old.bytes.at, text_bytes(old.bytes)) == 0)
		return 0;
	if (r == 0)
		r = root_replace_file(rebuild->root, path, old.bytes, old.mode);
	return r < 0 ? log_errno(r, "cannot copy the old image %s back to %s", backup,
				 ESCAPED(path))
		     : 0;
}

/* systemd-boot's hook runs kernel-install, which must not write over what has been checked. */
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
			has_loader_image ? WORDS(KERNEL_INSTALL_DISABLED) : NULL, NULL);
}

static int install_images(const struct rebuild *rebuild, bool *ret_restored)
{
	const struct boot_images *images = rebuild->images;
	size_t n_replaced = 0, n_announced = 0;
	int r = 0;

	while (r == 0 && n_replaced < images->n_items)
		r = replace_image(rebuild, &images->items[n_replaced++]);
	while (r == 0 && n_announced < images->n_items)
		r = run_loader_hooks(rebuild, &images->items[n_announced++]);
	if (r == 0)
		return 0;

	for (size_t i = 0; i < n_replaced; i++)
		*ret_restored &= restore_image(rebuild, i) == 0;
	for (size_t i = 0; i < n_announced; i++)
		*ret_restored &= run_loader_hooks(rebuild, &images->items[i]) == 0;
	return r;
}

int rebuild_images(const struct root *root, const struct boot_images *images, bool with_replayer,
		   bool *ret_restored)
{
	char work_folder[] = "/var/tmp/bootwarm-XXXXXX";
	const struct rebuild rebuild = { root, images, with_replayer, work_folder };
	int r = root_make_temporary_folder(root, work_folder);

	*ret_restored = true;
	if (r < 0)
		return log_errno(r, "cannot create a folder in %s", "/var/tmp");
	label_work_folder(root, work_folder);
	for (size_t i = 0; r == 0 && i < images->n_items; i++)
		r = make_and_check(&rebuild, &images->items[i]) ?: back_up_image(&rebuild, i);
	if (r == 0)
		r = install_images(&rebuild, ret_restored);
	if (*ret_restored)
		root_remove_tree(root, work_folder);
	else
		log_note("the old images are kept in %s", work_folder);
	return r;
}
