/* Adds and removes the files that switch bootwarm on in a root. */
#include "setup/setup.h"

#include <fcntl.h>
#include <stdio.h>

#include "setup/generator.h"

#define CONFIG_HEADING "# Written by 'bootwarm enable', and removed by 'bootwarm disable'.\n"
/* The configuration file notes each folder that enable made, so that disable removes only those. */
#define MADE_PREFIX "# Made for bootwarm: "
#define MADE_LINES_BYTES 1024
#define INSTALL_REMEDY "install bootwarm there, from its package or with 'make install'"

static const char *const links[] = {
	RECORD_UNIT_LINK,
	"/etc/systemd/system/multi-user.target.wants/bootwarm-finished.service",
	"/etc/systemd/system/multi-user.target.wants/bootwarm-refresh.service",
};

static size_t count_links(const struct root *root)
{
	size_t n_links = 0;

	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		n_links += root_has_entry(root, links[i]);
	return n_links;
}

bool setup_is_enabled(const struct root *root)
{
	return count_links(root) == N_ELEMENTS(links) &&
	       root_has_entry(root, generator_find_or_default(root)->config_path);
}

bool setup_has_any_file(const struct root *root)
{
	for (size_t i = 0; generators[i]; i++)
		if (root_has_entry(root, generators[i]->config_path))
			return true;
	return count_links(root) > 0;
}

/* Searches in systemd's order. */
static bool find_unit(const struct root *root, const char *link, char path[PATH_MAX])
{
	for (const char *const *prefix = WORDS("/usr/local", "/usr", ""); *prefix; prefix++)
		if (root_has(root, format_whole_path(path, "%s/lib/systemd/system/%s", *prefix,
						     basename(link))))
			return true;
	return false;
}

unsigned setup_count_missing(const struct root *root, const struct message_sink *sink)
{
	const char *const *file = generator_find_or_default(root)->module_files;
	unsigned n_missing = 0;
	char unit[PATH_MAX];

	for (; *file; file++) {
		if (root_has(root, *file))
			continue;
		sink_send(sink, "%s is missing; " INSTALL_REMEDY, *file);
		n_missing++;
	}
	for (size_t i = 0; i < N_ELEMENTS(links); i++) {
		if (find_unit(root, links[i], unit))
			continue;
		sink_send(sink,
			  "%s is in neither /usr/local/lib/systemd/system nor "
			  "/usr/lib/systemd/system; " INSTALL_REMEDY,
			  basename(links[i]));
		n_missing++;
	}
	return n_missing;
}

static void note_made_folder(char made[MADE_LINES_BYTES], struct text folder)
{
	const char *line = PATH_OF(MADE_PREFIX "%.*s\n", (int)text_bytes(folder), folder.at);

	if (!strstr(made, line) && strlen(made) + strlen(line) < MADE_LINES_BYTES)
		stpcpy(made + strlen(made), line);
}

/* Adds the folders that earlier runs of enable made, for any generator. */
static void read_made_folders(const struct root *root, char made[MADE_LINES_BYTES])
{
	for (size_t i = 0; generators[i]; i++) {
		AUTO_FREE char *config = NULL;

		root_read_text(root, generators[i]->config_path, &config);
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
	for (size_t i = 0; generators[i]; i++)
		remove_made_parents(root, generators[i]->config_path, made);
	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		remove_made_parents(root, links[i], made);
}

static int add_folders_and_config(const struct root *root, const struct generator *generator,
				  const struct message_sink *sink)
{
	char made_now[MADE_LINES_BYTES] = "", made[MADE_LINES_BYTES];
	int r = make_parents(root, generator->config_path, made_now, sink);

	for (size_t i = 0; r == 0 && i < N_ELEMENTS(links); i++)
		r = make_parents(root, links[i], made_now, sink);
	if (r == 0) {
		read_made_folders(root, memcpy(made, made_now, sizeof(made)));
		r = root_write_text(root, generator->config_path,
				    PATH_OF(CONFIG_HEADING "%s%s", generator->config, made));
		if (r < 0)
			sink_errno(sink, r, "cannot create %s", generator->config_path);
	}
	if (r < 0)
		remove_made_folders(root, made_now);
	return r;
}

static int add_link(const struct root *root, const char *link, const struct message_sink *sink)
{
	char unit[PATH_MAX];
	int r = -ENOENT;

	if (find_unit(root, link, unit)) {
		root_remove(root, link, 0);
		r = root_symlink(root, unit, link);
	}
	return r < 0 ? sink_errno(sink, r, "cannot create %s", link) : 0;
}

static int remove_entry(const struct root *root, const char *path, const struct message_sink *sink)
{
	int r = root_remove(root, path, 0);

	if (r == 0 || r == -ENOENT || r == -ENOTDIR)
		return 0;
	return sink_errno(sink, r, "cannot remove %s", path);
}

int setup_add(const struct root *root, const struct message_sink *sink)
{
	const struct generator *generator = generator_find_or_default(root);
	int r = add_folders_and_config(root, generator, sink);

	for (size_t i = 0; r == 0 && i < N_ELEMENTS(links); i++)
		r = add_link(root, links[i], sink);
	/* The system may have changed its generator since the last run. */
	for (size_t i = 0; r == 0 && generators[i]; i++)
		if (generators[i] != generator && root_has_entry(root, generators[i]->config_path))
			r = remove_entry(root, generators[i]->config_path, sink);
	return r;
}

int setup_remove(const struct root *root, const struct message_sink *sink)
{
	char made[MADE_LINES_BYTES] = "";
	int r = 0;

	read_made_folders(root, made);
	for (size_t i = 0; generators[i]; i++)
		r = remove_entry(root, generators[i]->config_path, sink) ?: r;
	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		r = remove_entry(root, links[i], sink) ?: r;
	remove_made_folders(root, made);
	return r;
}
