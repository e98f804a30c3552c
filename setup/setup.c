#include "setup/setup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "setup/initramfs.h"
#include "cli/message.h"

#define DRACUT_CONFIG_FOLDER "/etc/dracut.conf.d"
#define TOOLS_FOLDER "/etc/initramfs-tools"
#define TOOLS_CONFIG_FOLDER "/etc/initramfs-tools/conf.d"
#define CONFIG_HEADING "# Written by 'bootwarm enable', and removed by 'bootwarm disable'.\n"
/* The configuration file remembers which folders were made, so that only those are removed. */
#define MADE_FOLDER_LINE "# Made for bootwarm: %s\n"
#define EARLY_WANTS "/etc/systemd/system/sysinit.target.wants"
#define LATE_WANTS "/etc/systemd/system/multi-user.target.wants"
#define INSTALL_REMEDY "install bootwarm there, from its package or with 'make install'"

static const struct generator_files {
	const char *config_path, *config;
	const char *installed[2];
} generators[N_GENERATORS] = {
	[GENERATOR_DRACUT] = {
		.config_path = DRACUT_CONFIG_FOLDER "/50-bootwarm.conf",
		.config = CONFIG_HEADING "add_dracutmodules+=\" bootwarm \"\n",
		.installed = { "/usr/lib/dracut/modules.d/50bootwarm/module-setup.sh" },
	},
	[GENERATOR_INITRAMFS_TOOLS] = {
		.config_path = TOOLS_CONFIG_FOLDER "/bootwarm",
		.config = CONFIG_HEADING "# While this file exists, bootwarm's hook adds the replayer.\n",
		.installed = { "/usr/share/initramfs-tools/hooks/bootwarm",
			       "/usr/share/initramfs-tools/scripts/init-bottom/bootwarm" },
	},
};

/* Parents first. */
static const char *const folders[] = {
	"/etc",		DRACUT_CONFIG_FOLDER,  TOOLS_FOLDER, TOOLS_CONFIG_FOLDER,
	"/etc/systemd", "/etc/systemd/system", EARLY_WANTS,  LATE_WANTS,
};

static const char *const links[] = {
	EARLY_WANTS "/bootwarm-record.service",
	LATE_WANTS "/bootwarm-finished.service",
	LATE_WANTS "/bootwarm-refresh.service",
};

static size_t count_links(const struct root *root)
{
	size_t n_links = 0;

	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		n_links += root_has_entry(root, links[i]);
	return n_links;
}

/* The generator in use. In a root that has none, the one that was set up, or else dracut. */
static const struct generator_files *choose_generator(const struct root *root)
{
	int generator = initramfs_find_generator(root, NULL);

	if (generator >= 0)
		return &generators[generator];
	for (size_t i = 0; i < N_GENERATORS; i++)
		if (root_has_entry(root, generators[i].config_path))
			return &generators[i];
	return &generators[GENERATOR_DRACUT];
}

bool setup_is_enabled(const struct root *root)
{
	return count_links(root) == N_ELEMENTS(links) &&
	       root_has_entry(root, choose_generator(root)->config_path);
}

bool setup_has_traces(const struct root *root)
{
	for (size_t i = 0; i < N_GENERATORS; i++)
		if (root_has_entry(root, generators[i].config_path))
			return true;
	return count_links(root) > 0;
}

/* Searches in systemd's order. */
static bool find_unit(const struct root *root, const char *link, char path[PATH_MAX])
{
	static const char *const prefixes[] = { "/usr/local", "/usr", "" };

	for (size_t i = 0; i < N_ELEMENTS(prefixes); i++) {
		snprintf(path, PATH_MAX, "%s/lib/systemd/system/%s", prefixes[i], basename(link));
		if (root_has(root, path))
			return true;
	}
	return false;
}

unsigned setup_count_missing(const struct root *root)
{
	const struct generator_files *generator = choose_generator(root);
	unsigned n_missing = 0;
	char unit[PATH_MAX];

	for (size_t i = 0; i < N_ELEMENTS(generator->installed); i++) {
		if (!generator->installed[i] || root_has(root, generator->installed[i]))
			continue;
		log_note("%s is missing; " INSTALL_REMEDY, generator->installed[i]);
		n_missing++;
	}
	for (size_t i = 0; i < N_ELEMENTS(links); i++) {
		if (find_unit(root, links[i], unit))
			continue;
		log_note("%s is in neither /usr/local/lib/systemd/system nor "
			 "/usr/lib/systemd/system; " INSTALL_REMEDY,
			 basename(links[i]));
		n_missing++;
	}
	return n_missing;
}

/* A bit for each of folders[] that an earlier run made. */
static unsigned read_made_folders(const struct root *root, const char *config_path)
{
	AUTO_FREE char *config = NULL;
	unsigned made = 0;

	if (root_read_text(root, config_path, &config) < 0)
		return 0;
	for (size_t i = 0; i < N_ELEMENTS(folders); i++) {
		char line[128];

		snprintf(line, sizeof(line), MADE_FOLDER_LINE, folders[i]);
		if (strstr(config, line))
			made |= 1u << i;
	}
	return made;
}

static unsigned recall_made_folders(const struct root *root)
{
	unsigned made = 0;

	for (size_t i = 0; i < N_GENERATORS; i++)
		made |= read_made_folders(root, generators[i].config_path);
	return made;
}

static bool folder_is_needed(const char *folder, const struct generator_files *generator)
{
	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		if (path_is_under(links[i], folder))
			return true;
	return path_is_under(generator->config_path, folder);
}

/* A folder that has gained other files since is left alone. */
static void remove_folders(const struct root *root, unsigned made)
{
	for (size_t i = N_ELEMENTS(folders); i-- > 0;)
		if (made & 1u << i)
			root_remove(root, folders[i], AT_REMOVEDIR);
}

static int add_folders_and_config(const struct root *root, const struct generator_files *generator)
{
	unsigned made_earlier = recall_made_folders(root), made_now = 0;
	char config[1024], *end = stpcpy(config, generator->config);
	const char *path = NULL;
	int r = 0;

	for (size_t i = 0; r == 0 && i < N_ELEMENTS(folders); i++) {
		path = folders[i];
		if (folder_is_needed(path, generator) && !root_has(root, path)) {
			r = root_make_folder(root, path);
			made_now |= 1u << i;
		}
		if ((made_earlier | made_now) & 1u << i)
			end += sprintf(end, MADE_FOLDER_LINE, path);
	}
	if (r == 0) {
		path = generator->config_path;
		r = root_write_text(root, path, config);
	}
	if (r == 0)
		return 0;
	remove_folders(root, made_now);
	return log_errno(r, "cannot create %s", path);
}

static int add_link(const struct root *root, const char *link)
{
	char unit[PATH_MAX];
	int r = -ENOENT;

	if (find_unit(root, link, unit)) {
		root_remove(root, link, 0);
		r = root_symlink(root, unit, link);
	}
	return r < 0 ? log_errno(r, "cannot create %s", link) : 0;
}

static int remove_entry(const struct root *root, const char *path)
{
	int r = root_remove(root, path, 0);

	if (r == 0 || r == -ENOENT || r == -ENOTDIR)
		return 0;
	return log_errno(r, "cannot remove %s", path);
}

int setup_add(const struct root *root)
{
	const struct generator_files *generator = choose_generator(root);
	int r = add_folders_and_config(root, generator);

	for (size_t i = 0; r == 0 && i < N_ELEMENTS(links); i++)
		r = add_link(root, links[i]);
	/* The system may have changed its generator since the last run. */
	for (size_t i = 0; r == 0 && i < N_GENERATORS; i++)
		if (&generators[i] != generator && root_has_entry(root, generators[i].config_path))
			r = remove_entry(root, generators[i].config_path);
	return r;
}

int setup_remove(const struct root *root)
{
	unsigned made = recall_made_folders(root);
	int r = 0;

	for (size_t i = 0; i < N_GENERATORS; i++)
		r = remove_entry(root, generators[i].config_path) ?: r;
	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		r = remove_entry(root, links[i]) ?: r;
	remove_folders(root, made);
	return r;
}
