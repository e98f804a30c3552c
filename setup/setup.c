/* Adds and removes the files that switch bootwarm on in a root. */
#include "setup/setup.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "blocklist/escape.h"
#include "setup/inittab.h"

#define CONFIG_HEADING "# Written by 'bootwarm enable', and removed by 'bootwarm disable'.\n"
#define INIT_CONFIG "# There is no initramfs generator, so init starts the replayer.\n"
/* The configuration file notes each folder that enable made, so that disable removes only those. */
#define MADE_PREFIX "# Made for bootwarm: "
#define MADE_LINES_BYTES 1024
#define INSTALL_REMEDY "install bootwarm there, from its package or with 'make install'"
#define REPLAYER_REMEDY INSTALL_REMEDY " or 'make install-replayer'"

/* Every generator's configuration, then the one for none, then NULL. */
static const char *config_path_at(size_t index)
{
	size_t n_generators = 0;

	while (generators[n_generators])
		n_generators++;
	if (index < n_generators)
		return generators[index]->config_path;
	return index == n_generators ? INIT_SWITCH_PATH : NULL;
}

struct setup setup_with(const struct root *root, const struct generator *generator)
{
	struct setup setup = { generator, init_system_find(root), false };
	char path[PATH_MAX];

	if (init_find_replayer(root, path) && root_has(root, path))
		setup.only_replayer = !root_has(root, PATH_OF("%.*s" FULL_PROGRAM_NAME,
							      (int)(basename(path) - path), path));
	return setup;
}

struct setup setup_find(const struct root *root)
{
	bool by_init = !generator_find(root, NULL) && root_has_entry(root, INIT_SWITCH_PATH);

	return setup_with(root, by_init ? NULL : generator_find_or_default(root));
}

const char *setup_config_path(const struct setup *setup)
{
	return setup->generator ? setup->generator->config_path : INIT_SWITCH_PATH;
}

const char *setup_start_path(const struct setup *setup)
{
	for (const struct init_link *link = init_links; link->path; link++)
		if (link->init == setup->init && link->starts_replayer)
			return link->path;
	return INITTAB_PATH;
}

/* With a generator the units are linked whatever the init, since systemd may be installed later. */
static bool wants_link(const struct setup *setup, const struct init_link *link)
{
	if (link->init != INIT_SYSTEMD)
		return link->init == setup->init;
	if (link->starts_replayer)
		return !setup->generator && setup->init == INIT_SYSTEMD;
	return setup->generator || (setup->init == INIT_SYSTEMD && !setup->only_replayer);
}

/* The name may be taken by a script or link of the user's own. */
static bool has_our_link(const struct root *root, const struct init_link *link)
{
	AUTO_CLOSE int fd = root_open_path(root, link->path, O_PATH | O_NOFOLLOW);
	char target[PATH_MAX] = "";

	return readlinkat(fd, "", target, sizeof(target) - 1) > 0 &&
	       strcmp(basename(target), basename(link->file)) == 0;
}

bool setup_is_enabled(const struct root *root)
{
	const struct setup setup = setup_find(root);

	/* Beside a generator the scripts are optional: the init may run their commands itself. */
	for (const struct init_link *link = init_links; link->path; link++)
		if (wants_link(&setup, link) && !root_has_entry(root, link->path) &&
		    (!setup.generator || link->init == INIT_SYSTEMD))
			return false;
	if (!setup.generator && (setup.init == INIT_UNKNOWN ||
				 (setup.init == INIT_INITTAB && !inittab_has_lines(root))))
		return false;
	return root_has_entry(root, setup_config_path(&setup));
}

bool setup_has_any_file(const struct root *root)
{
	for (size_t i = 0; config_path_at(i); i++)
		if (root_has_entry(root, config_path_at(i)))
			return true;
	for (const struct init_link *link = init_links; link->path; link++)
		if (has_our_link(root, link))
			return true;
	return inittab_has_lines(root);
}

static unsigned count_missing_path(const struct root *root, const char *path,
				   const struct message_sink *sink)
{
	if (root_has(root, path))
		return 0;
	sink_send(sink, "%s is missing; " INSTALL_REMEDY, ESCAPED(path));
	return 1;
}

static unsigned count_missing_file(const struct root *root, const struct setup *setup,
				   const char *file, const struct message_sink *sink)
{
	const int folder_bytes = basename(file) - file - 1;

	if (init_find_file(root, file, (char[PATH_MAX]){ 0 }))
		return 0;
	sink_send(sink, "%s is in neither /usr/local/%.*s nor /usr/%.*s; %s", basename(file),
		  folder_bytes, file, folder_bytes, file,
		  setup->generator ? INSTALL_REMEDY : REPLAYER_REMEDY);
	return 1;
}

unsigned setup_count_missing(const struct root *root, const struct setup *setup,
			     const struct message_sink *sink)
{
	char replayer[PATH_MAX];
	unsigned n_missing = 0;

	if (setup->generator)
		for (const char *const *file = setup->generator->module_files; *file; file++)
			n_missing += count_missing_path(root, *file, sink);
	else if (init_find_replayer(root, replayer))
		n_missing += count_missing_path(root, replayer, sink);
	for (const struct init_link *link = init_links; link->path; link++)
		if (link->init == INIT_SYSTEMD && wants_link(setup, link))
			n_missing += count_missing_file(root, setup, link->file, sink);
	if (init_runs_scripts(setup->init))
		n_missing += count_missing_file(root, setup, START_SCRIPT, sink) +
			     count_missing_file(root, setup, FINISH_SCRIPT, sink);
	return n_missing;
}

unsigned setup_count_in_the_way(const struct root *root, const struct setup *setup,
				const struct message_sink *sink)
{
	unsigned n_found = 0;

	for (const struct init_link *link = init_links; link->path; link++) {
		if (!wants_link(setup, link) || !root_has_entry(root, link->path) ||
		    has_our_link(root, link))
			continue;
		sink_send(sink, "%s exists, and is not bootwarm's link; rename or remove it",
			  link->path);
		n_found++;
	}
	return n_found;
}

static void note_made_folder(char made[MADE_LINES_BYTES], struct text folder)
{
	const char *line = PATH_OF(MADE_PREFIX "%.*s\n", (int)text_bytes(folder), folder.at);

	if (!strstr(made, line) && strlen(made) + strlen(line) < MADE_LINES_BYTES)
		stpcpy(made + strlen(made), line);
}

/* Adds the folders that earlier runs of enable made, for any set-up. */
static void read_made_folders(const struct root *root, char made[MADE_LINES_BYTES])
{
	for (size_t i = 0; config_path_at(i); i++) {
		AUTO_FREE char *config = NULL;

		root_read_text(root, config_path_at(i), &config);
		for (struct text rest = text_of(config ?: ""); rest.at < rest.end;) {
			struct text line = text_take_line(&rest);

			if (text_skip(&line, MADE_PREFIX))
				note_made_folder(made, line);
		}
	}
}

static int make_parents(const struct root *root, const char *path, char made[MADE_LINES_BYTES],
			const struct message_sink *sink)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const char *folder = PATH_OF("%.*s", (int)(slash - path), path);
		int r;

		if (root_has(root, folder))
			continue;
		note_made_folder(made, text_of(folder));
		r = root_make_folder(root, folder);
		if (r < 0)
			return sink_errno(sink, r, "cannot create %s", folder);
	}
	return 0;
}

static void remove_made_parents(const struct root *root, const char *path, const char *made)
{
	for (int n_bytes = strlen(path) - 1; n_bytes > 0; n_bytes--)
		if (path[n_bytes] == '/' &&
		    strstr(made, PATH_OF(MADE_PREFIX "%.*s\n", n_bytes, path)))
			root_remove(root, PATH_OF("%.*s", n_bytes, path), AT_REMOVEDIR);
}

/* A folder that has gained other files is not empty, and so stays. */
static void remove_made_folders(const struct root *root, const char *made)
{
	for (size_t i = 0; config_path_at(i); i++)
		remove_made_parents(root, config_path_at(i), made);
	for (const struct init_link *link = init_links; link->path; link++)
		remove_made_parents(root, link->path, made);
}

static int add_folders_and_config(const struct root *root, const struct setup *setup,
				  const struct message_sink *sink)
{
	const char *config = setup->generator ? setup->generator->config : INIT_CONFIG;
	const char *path = setup_config_path(setup);
	char made_now[MADE_LINES_BYTES] = "", made[MADE_LINES_BYTES];
	int r = make_parents(root, path, made_now, sink);

	for (const struct init_link *link = init_links; link->path; link++)
		if (r == 0 && wants_link(setup, link))
			r = make_parents(root, link->path, made_now, sink);
	if (r == 0) {
		read_made_folders(root, memcpy(made, made_now, sizeof(made)));
		r = root_write_text(root, path, PATH_OF(CONFIG_HEADING "%s%s", config, made));
		if (r < 0)
			sink_errno(sink, r, "cannot create %s", path);
	}
	if (r < 0)
		remove_made_folders(root, made_now);
	return r;
}

static int add_link(const struct root *root, const struct init_link *link,
		    const struct message_sink *sink)
{
	char target[PATH_MAX];
	int r = -ENOENT;

	if (init_find_file(root, link->file, target)) {
		root_remove(root, link->path, 0);
		r = root_symlink(root, target, link->path);
	}
	return r < 0 ? sink_errno(sink, r, "cannot create %s", link->path) : 0;
}

static int remove_entry(const struct root *root, const char *path, const struct message_sink *sink)
{
	/* Looks first, since unlink() fails on a read-only mount even for a missing name. */
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH | O_NOFOLLOW);
	int r = fd < 0 ? fd : root_remove(root, path, 0);

	if (r == 0 || r == -ENOENT || r == -ENOTDIR)
		return 0;
	return sink_errno(sink, r, "cannot remove %s", path);
}

static int remove_link(const struct root *root, const struct init_link *link,
		       const struct message_sink *sink)
{
	bool is_anothers = root_has_entry(root, link->path) && !has_our_link(root, link);

	return is_anothers ? 0 : remove_entry(root, link->path, sink);
}

static int change_inittab(const struct root *root, bool add, const struct message_sink *sink)
{
	char start[PATH_MAX], finish[PATH_MAX];
	int r = -ENOENT;

	if (!add)
		r = inittab_remove_lines(root);
	else if (init_find_file(root, START_SCRIPT, start) &&
		 init_find_file(root, FINISH_SCRIPT, finish))
		r = inittab_add_lines(root, start, finish);
	return r < 0 ? sink_errno(sink, r, "cannot change %s", INITTAB_PATH) : 0;
}

/* Also removes the files of any other set-up, since the generator or the init may have changed. */
int setup_add(const struct root *root, const struct setup *setup, const struct message_sink *sink)
{
	int r = add_folders_and_config(root, setup, sink);

	for (const struct init_link *link = init_links; link->path; link++)
		if (r == 0)
			r = wants_link(setup, link) ? add_link(root, link, sink)
						    : remove_link(root, link, sink);
	if (r == 0)
		r = change_inittab(root, setup->init == INIT_INITTAB, sink);
	for (size_t i = 0; r == 0 && config_path_at(i); i++)
		if (strcmp(config_path_at(i), setup_config_path(setup)) != 0)
			r = remove_entry(root, config_path_at(i), sink);
	return r;
}

int setup_remove(const struct root *root, const struct message_sink *sink)
{
	char made[MADE_LINES_BYTES] = "";
	int r = change_inittab(root, false, sink);

	read_made_folders(root, made);
	for (size_t i = 0; config_path_at(i); i++)
		r = remove_entry(root, config_path_at(i), sink) ?: r;
	for (const struct init_link *link = init_links; link->path; link++)
		r = remove_link(root, link, sink) ?: r;
	remove_made_folders(root, made);
	return r;
}
