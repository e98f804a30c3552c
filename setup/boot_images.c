/* Searches /boot and the EFI partition for boot images, and checks that they can be rebuilt. */
#include "setup/boot_images.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "blocklist/escape.h"
#include "setup/booted_uki.h"
#include "setup/uki.h"
#include "system/fstab.h"

#define FOREIGN_TEXT "it was not made by dracut or this system's kernel-install"
#define OWN_REBUILD_REMEDY "use --no-rebuild, and then make it again as you did before"
#define FOREIGN_REFUSAL "cannot rebuild %s, since " FOREIGN_TEXT "; " OWN_REBUILD_REMEDY

static const char *const partitions[] = { "/efi", "/boot", "/boot/efi" };

struct search {
	const struct root *root;
	struct boot_images *images;
	struct checks *checks;
	char machine_id[33];
	const char *version;
	char foreign[PATH_MAX]; /* an image of an installed kernel that we cannot rebuild */
};

void boot_images_done(struct boot_images *images)
{
	free(images->items);
}

bool boot_images_include(const struct boot_images *images, const char *version, bool in_boot_folder)
{
	for (size_t i = 0; i < images->n_items; i++)
		if (images->items[i].in_boot_folder == in_boot_folder &&
		    strcmp(images->items[i].version, version) == 0)
			return true;
	return false;
}

static void add_image(struct search *search, enum image_kind kind, const char *path)
{
	struct boot_images *images = search->images;
	struct boot_image *image;

	if (ARRAY_RESERVE(images->items, images->capacity, images->n_items + 1) < 0)
		return check_failed(search->checks, "out of memory");
	image = &images->items[images->n_items++];
	image->kind = kind;
	image->is_uki = kind == IMAGE_INSTALLED_UKI || kind == IMAGE_GENERATOR_UKI;
	image->in_boot_folder = strcmp(path, PATH_OF("/boot/%s", basename(path))) == 0;
	snprintf(image->version, sizeof(image->version), "%s", search->version);
	snprintf(image->path, sizeof(image->path), "%s", path);
}

static void note_foreign(struct search *search, const char *path)
{
	snprintf(search->foreign, sizeof(search->foreign), "%s", path);
}

static void add_generator_uki(struct search *search, const char *path)
{
	if (search->images->generator && search->images->generator->makes_uki)
		add_image(search, IMAGE_GENERATOR_UKI, path);
	else
		note_foreign(search, path);
}

/* With uefi=yes in dracut.conf, Debian's kernel hook gives a UKI the name of an initramfs. */
static void consider_initramfs(struct search *search, const char *path, enum image_kind kind,
			       bool ours)
{
	AUTO(mapped_file_done) struct mapped_file file = { 0 };

	if (!root_has(search->root, path))
		return;
	if (!ours)
		note_foreign(search, path);
	else if (root_map_file(search->root, path, &file) == 0 && is_uki(file.bytes))
		add_generator_uki(search, path);
	else
		add_image(search, kind, path);
}

static void search_initramfs_names(struct search *search, const char *folder, bool ours)
{
	const char *const *name = WORDS(PATH_OF("initrd.img-%s", search->version),
					PATH_OF("initramfs-%s.img", search->version),
					PATH_OF("initrd-%s", search->version));

	for (; *name; name++)
		consider_initramfs(search, PATH_OF("%s/%s", folder, *name), IMAGE_INITRAMFS, ours);
}

/* An entry with another token may belong to another system that shares the partition. */
static void search_entries(struct search *search, const char *partition)
{
	const struct kernel_install *settings = &search->images->kernel_install;
	AUTO(folder_names_done)
	struct folder_names tokens = root_list_folder(search->root, partition);
	const struct generator *generator = search->images->generator;
	bool makes_initrd = strcmp(settings->layout, "bls") == 0 && generator &&
			    generator->is_kernel_install_plugin;

	for (size_t i = 0; i < tokens.n_entries; i++) {
		const char *token = tokens.entries[i]->d_name;
		const char *folder = PATH_OF("%s/%s/%s", partition, token, search->version);
		bool ours = strcmp(token, settings->entry_token) == 0 ||
			    strcmp(token, search->machine_id) == 0;

		search_initramfs_names(search, folder, ours);
		consider_initramfs(search, PATH_OF("%s/initrd", folder),
				   makes_initrd ? IMAGE_ENTRY_INITRD : IMAGE_INITRAMFS, ours);
	}
}

static bool has_stem(const char *name, const char *stem, const char *pattern_after_stem)
{
	return strncmp(name, stem, strlen(stem)) == 0 &&
	       fnmatch(pattern_after_stem, name + strlen(stem), 0) == 0;
}

/* A name may end in a boot counter, as in "+3-1.efi". */
static bool is_uki_name(const char *name, const char *stem)
{
	return has_stem(name, stem, ".efi") || has_stem(name, stem, "+[0-9]*.efi");
}

/* dracut appends the machine ID and os-release's BUILD_ID, if there are any. */
static bool is_named_by_dracut(const struct search *search, const char *name)
{
	for (const char *const *id = WORDS("Default", search->machine_id); *id; id++) {
		const char *stem = PATH_OF("linux-%s-%s", search->version, *id);

		if (is_uki_name(name, stem) || has_stem(name, stem, "-*.efi"))
			return true;
	}
	return is_uki_name(name, PATH_OF("linux-%s", search->version));
}

static void consider_efi_program(struct search *search, const char *path)
{
	const struct kernel_install *settings = &search->images->kernel_install;
	AUTO(mapped_file_done) struct mapped_file file = { 0 };
	const char *name = basename(path);

	if (fnmatch("*.efi", name, FNM_CASEFOLD) != 0 ||
	    root_map_file(search->root, path, &file) < 0 || !is_uki(file.bytes))
		return;
	if (strcmp(settings->layout, "uki") == 0 &&
	    is_uki_name(name, PATH_OF("%s-%s", settings->entry_token, search->version)))
		add_image(search, IMAGE_INSTALLED_UKI, path);
	else if (is_named_by_dracut(search, name))
		add_generator_uki(search, path);
	else if (text_is(uki_section(file.bytes, ".uname"), search->version) ||
		 is_uki_name(strstr(name, search->version) ?: "", search->version))
		note_foreign(search, path);
}

static void search_partition(struct search *search, const char *partition)
{
	const char *efi = PATH_OF("%s/EFI", partition);
	AUTO(folder_names_done) struct folder_names vendors = root_list_folder(search->root, efi);

	search_entries(search, partition);
	for (size_t i = 0; i < vendors.n_entries; i++) {
		const char *folder = PATH_OF("%s/%s", efi, vendors.entries[i]->d_name);
		AUTO(folder_names_done)
		struct folder_names files = root_list_folder(search->root, folder);

		for (size_t j = 0; j < files.n_entries; j++)
			consider_efi_program(search,
					     PATH_OF("%s/%s", folder, files.entries[j]->d_name));
	}
}

/* A kernel in /boot that has no image yet gets one, under its distribution's usual name. */
static void add_first_image(struct search *search)
{
	const struct generator *generator = search->images->generator;
	char path[PATH_MAX];

	if (!kernel_find_in_boot(search->root, search->version, path))
		return;
	if (!generator || root_has(search->root, "/etc/debian_version"))
		format_whole_path(path, "/boot/initrd.img-%s", search->version);
	else
		snprintf(path, sizeof(path), generator->image_path_format, search->version);
	add_image(search, IMAGE_INITRAMFS, path);
}

static void search_kernel(struct search *search)
{
	const char *configured = search->images->kernel_install.boot_folder;
	size_t n_earlier = search->images->n_items;

	search_initramfs_names(search, "/boot", true);
	for (size_t i = 0; i < N_ELEMENTS(partitions); i++) {
		search_partition(search, partitions[i]);
		if (strcmp(configured, partitions[i]) == 0)
			configured = "";
	}
	if (configured[0] == '/')
		search_partition(search, configured);
	if (search->images->n_items == n_earlier)
		add_first_image(search);
}

/* Like dracut, counts a kernel as installed if depmod has run on its modules. */
static void search_kernels(struct search *search)
{
	const struct root *root = search->root;
	const char *folder = root_has(root, "/lib/modules") ? "/lib/modules" : "/usr/lib/modules";
	AUTO(folder_names_done) struct folder_names versions = root_list_folder(root, folder);
	AUTO_FREE char *machine_id = NULL;

	if (root_read_text(root, "/etc/machine-id", &machine_id) == 0)
		sscanf(machine_id, "%32[0-9a-f]", search->machine_id);
	for (size_t i = 0; i < versions.n_entries; i++) {
		search->version = versions.entries[i]->d_name;
		if (root_has(root, PATH_OF("%s/%s/modules.dep", folder, search->version)))
			search_kernel(search);
	}
	search->version = NULL;
}

/* Only with systemd's boot loader or stub can the EFI partition hold an initramfs. */
static void check_mounted(const struct root *root, const char *partition, struct checks *checks)
{
	AUTO(folder_names_done) struct folder_names names = root_list_folder(root, partition);
	AUTO_FREE char *fstab = NULL;
	struct fstab_entry entry;

	if (names.n_entries > 0 || root_read_text(root, "/etc/fstab", &fstab) < 0 ||
	    (strcmp(partition, "/boot") != 0 && !root_has(root, "/usr/lib/systemd/boot/efi")))
		return;
	entry = fstab_find(fstab, strlen(fstab), partition);
	if (strcmp(entry.mount_point, partition) == 0)
		check_failed(checks, "%s is in fstab but empty; mount it, or use --no-rebuild",
			     partition);
}

static void check_writable(const struct root *root, const struct boot_images *images,
			   struct checks *checks)
{
	for (size_t i = 0; i < images->n_items; i++)
		if (root_is_read_only(root, images->items[i].path))
			return check_failed(checks,
					    "%s is on a read-only file system; remount it, "
					    "or use --no-rebuild",
					    ESCAPED(images->items[i].path));
}

/* Ignores case, as FAT does, since the firmware may spell a name differently. */
static bool includes_path(const struct boot_images *images, const char *path)
{
	for (size_t i = 0; i < images->n_items; i++)
		if (strcasecmp(images->items[i].path, path) == 0)
			return true;
	return false;
}

/* Rebuilding only images that the system does not boot from would be a false success. */
static void check_booted_kind_is_found(const struct search *search, struct checks *checks)
{
	const struct root *root = search->root;
	const struct boot_images *images = search->images;
	bool has_uki = false, has_loader_image = false;
	bool needs_uki = strcmp(images->kernel_install.layout, "uki") == 0 ||
			 (root->running && booted_by_uki_stub(root));
	bool needs_loader_image =
		search->foreign[0] && (!root->running || booted_by_loader_entry(root));

	for (size_t i = 0; i < images->n_items; i++) {
		has_uki |= images->items[i].is_uki;
		has_loader_image |= !images->items[i].in_boot_folder;
	}
	if (images->n_items > 0 &&
	    (has_uki || (!needs_uki && (has_loader_image || !needs_loader_image)))) {
		if (search->foreign[0])
			sink_send(checks->sink, "warning: %s is left as it is, since " FOREIGN_TEXT,
				  ESCAPED(search->foreign));
	} else if (search->foreign[0]) {
		check_failed(checks, FOREIGN_REFUSAL, ESCAPED(search->foreign));
	} else if (needs_uki) {
		check_failed(
			checks,
			"this system boots a unified kernel image, but none by dracut or "
			"kernel-install was found; mount its partition, or " OWN_REBUILD_REMEDY);
	} else {
		check_failed(checks,
			     "no kernel has both its modules in /lib/modules and an image to "
			     "boot; install one, or use --no-rebuild");
	}
}

bool boot_images_find_any(const struct root *root, char path[PATH_MAX], struct checks *checks)
{
	AUTO(boot_images_done) struct boot_images images = { 0 };
	struct search search = { .root = root, .images = &images, .checks = checks };

	search_kernels(&search);
	for (size_t i = 0; i < images.n_items; i++)
		if (root_has(root, images.items[i].path))
			note_foreign(&search, images.items[i].path);
	memcpy(path, search.foreign, PATH_MAX);
	return path[0];
}

void boot_images_find(const struct root *root, struct boot_images *images, struct checks *checks)
{
	struct search search = { .root = root, .images = images, .checks = checks };
	char booted[PATH_MAX];

	images->generator = generator_find(root, NULL);
	if (root_has_entry(root, "/proc/self") && root_has(root, "/dev/null"))
		kernel_install_inspect(root, &images->kernel_install, checks->sink);
	else
		check_failed(
			checks,
			"a rebuild needs /proc and /dev inside %s; mount them, or use --no-rebuild",
			ESCAPED(root->folder));
	search_kernels(&search);
	check_writable(root, images, checks);
	for (size_t i = 0; i < N_ELEMENTS(partitions); i++) {
		check_mounted(root, partitions[i], checks);
		if (booted_uki_find(root, partitions[i], booted) && !includes_path(images, booted))
			return check_failed(checks, FOREIGN_REFUSAL, ESCAPED(booted));
	}
	check_booted_kind_is_found(&search, checks);
}
