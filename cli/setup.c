#include "cli/setup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/message.h"

#define MODULE_FOLDER "/usr/lib/dracut/modules.d/50bootwarm"
#define DRACUT_CONFIG_FOLDER "/etc/dracut.conf.d"
#define DRACUT_CONFIG_PATH DRACUT_CONFIG_FOLDER "/50-bootwarm.conf"
#define DRACUT_CONFIG                                                                              \
	"# Written by 'bootwarm enable', and removed by 'bootwarm disable'.\n"                     \
	"add_dracutmodules+=\" bootwarm \"\n"
/* The configuration file remembers which folders were made, so that only those are removed. */
#define MADE_FOLDER_LINE "# Made for bootwarm: %s\n"
#define EARLY_WANTS "/etc/systemd/system/sysinit.target.wants"
#define LATE_WANTS "/etc/systemd/system/multi-user.target.wants"
#define INSTALL_REMEDY "install bootwarm there with 'make install'"

/* Parents first. */
static const char *const folders[] = {
	"/etc",	     DRACUT_CONFIG_FOLDER, "/etc/systemd", "/etc/systemd/system",
	EARLY_WANTS, LATE_WANTS,
};

static const char *const links[] = {
	EARLY_WANTS "/bootwarm-record.service",
	LATE_WANTS "/bootwarm-finished.service",
	LATE_WANTS "/bootwarm-refresh.service",
};

static size_t count_entries(const struct root *root)
{
	size_t n_entries = root_has_entry(root, DRACUT_CONFIG_PATH);

	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		n_entries += root_has_entry(root, links[i]);
	return n_entries;
}

bool setup_is_enabled(const struct root *root)
{
	return count_entries(root) == 1 + N_ELEMENTS(links);
}

bool setup_has_traces(const struct root *root)
{
	return count_entries(root) > 0;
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
	unsigned n_missing = 0;
	char unit[PATH_MAX];

	if (!root_has(root, MODULE_FOLDER "/module-setup.sh")) {
		log_note("the dracut module " MODULE_FOLDER " is missing; " INSTALL_REMEDY);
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
static unsigned recall_made_folders(const struct root *root)
{
	AUTO_FREE char *config = NULL;
	unsigned made = 0;

	if (root_read_text(root, DRACUT_CONFIG_PATH, &config) < 0)
		return 0;
	for (size_t i = 0; i < N_ELEMENTS(folders); i++) {
		char line[128];

		snprintf(line, sizeof(line), MADE_FOLDER_LINE, folders[i]);
		if (strstr(config, line))
			made |= 1u << i;
	}
	return made;
}

/* A folder that has gained other files since is left alone. */
static void remove_folders(const struct root *root, unsigned made)
{
	for (size_t i = N_ELEMENTS(folders); i-- > 0;)
		if (made & 1u << i)
			root_remove(root, folders[i], AT_REMOVEDIR);
}

static int add_folders_and_config(const struct root *root)
{
	unsigned made_earlier = recall_made_folders(root), made_now = 0;
	char config[1024], *end = stpcpy(config, DRACUT_CONFIG);
	const char *path = NULL;
	int r = 0;

	for (size_t i = 0; r == 0 && i < N_ELEMENTS(folders); i++) {
		path = folders[i];
		if (!root_has(root, path)) {
			r = root_make_folder(root, path);
			made_now |= 1u << i;
		}
		if ((made_earlier | made_now) & 1u << i)
			end += sprintf(end, MADE_FOLDER_LINE, path);
	}
	if (r == 0) {
		path = DRACUT_CONFIG_PATH;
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

int setup_add(const struct root *root)
{
	int r = add_folders_and_config(root);

	for (size_t i = 0; r == 0 && i < N_ELEMENTS(links); i++)
		r = add_link(root, links[i]);
	return r;
}

static int remove_entry(const struct root *root, const char *path)
{
	int r = root_remove(root, path, 0);

	if (r == 0 || r == -ENOENT || r == -ENOTDIR)
		return 0;
	return log_errno(r, "cannot remove %s", path);
}

int setup_remove(const struct root *root)
{
	unsigned made = recall_made_folders(root);
	int r = remove_entry(root, DRACUT_CONFIG_PATH);

	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		r = remove_entry(root, links[i]) ?: r;
	remove_folders(root, made);
	return r;
}
