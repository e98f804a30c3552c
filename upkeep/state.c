/* Reads and writes the small files of the state folder: request, history and limit. */
#include "upkeep/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/paths.h"

#define KEPT_SLOTS 4

struct state_paths state_find(const struct root *root, const struct settings *settings)
{
	struct state_paths state;

	state_folder_path(root->fd, settings, state.shared_folder);
	state_folder_own_path(root->fd, settings, state.folder);
	state_folder_own_list(root->fd, settings, state.list);
	snprintf(state.request, sizeof(state.request), "%s/" RECORD_REQUEST_NAME, state.folder);
	snprintf(state.history, sizeof(state.history), "%s/" HISTORY_NAME, state.folder);
	snprintf(state.evidence, sizeof(state.evidence), "%s/" EVIDENCE_NAME, state.folder);
	snprintf(state.limit, sizeof(state.limit), "%s/" LIMIT_NAME, state.folder);
	snprintf(state.gather_request, sizeof(state.gather_request), "%s/" GATHER_REQUEST_NAME,
		 state.folder);
	snprintf(state.gather_record, sizeof(state.gather_record), "%s/" GATHER_RECORD_NAME,
		 state.folder);
	return state;
}

bool state_is_out_of_reach(const struct root *root, const struct state_paths *state)
{
	AUTO_CLOSE int sysroot_fd = deployment_open_sysroot_above(root->fd);

	return sysroot_fd >= 0 && !path_is_under(state->folder, "/etc") &&
	       !path_is_under(state->folder, OSTREE_SYSROOT OSTREE_STATEROOTS);
}

int state_request_recording(const struct root *root, const struct state_paths *state, bool exact)
{
	if (state_is_out_of_reach(root, state))
		return -EROFS;
	return root_make_folder(root, state->folder)
		       ?: root_write_text(root, state->request, exact ? "exact = yes\n" : "");
}

void state_forget_boots(const struct root *root, const struct state_paths *state)
{
	root_remove(root, state->limit, 0);
	root_remove(root, state->evidence, 0);
	root_remove(root, state->history, 0);
}

static int is_slot_folder(const struct dirent *entry)
{
	return fnmatch(SLOT_FOLDER_PREFIX "????????", entry->d_name, 0) == 0;
}

/* Every new image adds a slot folder, so the one that was booted longest ago is removed. */
static void forget_oldest_slot(const struct root *root, const struct state_paths *state)
{
	static const char *const names[] = { LIST_NAME,		RECORD_REQUEST_NAME,
					     HISTORY_NAME,	EVIDENCE_NAME,
					     LIMIT_NAME,	GATHER_REQUEST_NAME,
					     GATHER_RECORD_NAME };
	AUTO_CLOSE int shared_fd = root_open_path(root, state->shared_folder, O_RDONLY), fd = -1;
	struct dirent **slots = NULL;
	int n_slots = scandirat(shared_fd, ".", &slots, is_slot_folder, alphasort);
	const char *oldest = NULL;
	time_t oldest_time = 0;
	struct stat status;

	for (int i = 0; n_slots > KEPT_SLOTS && i < n_slots; i++)
		if (strcmp(slots[i]->d_name, basename(state->folder)) != 0 &&
		    fstatat(shared_fd, slots[i]->d_name, &status, 0) == 0 &&
		    (!oldest || status.st_mtime < oldest_time)) {
			oldest = slots[i]->d_name;
			oldest_time = status.st_mtime;
		}
	if (oldest) {
		fd = openat(shared_fd, oldest, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		for (size_t i = 0; i < N_ELEMENTS(names); i++)
			unlinkat(fd, names[i], 0);
		unlinkat(shared_fd, oldest, AT_REMOVEDIR);
	}
	for (int i = 0; i < n_slots; i++)
		free(slots[i]);
	free(slots);
}

struct history history_load(const struct root *root, const struct state_paths *state)
{
	struct history history = { 0 };
	AUTO_FREE char *text = NULL;

	if (root_read_text(root, state->history, &text) < 0)
		return history;
	numbers_parse(text, backoff_names, history.backoff.of, N_BACKOFF_FIELDS);
	for (const char *end = text;
	     history.n_boots < HISTORY_BOOTS && (end = strchr(end, '\n')) && *++end;)
		history.boots[history.n_boots++] = figures_parse(end);
	return history;
}

static char *format_lines(const struct backoff *backoff, const struct figures *boots,
			  size_t n_boots)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;
	FILE *stream = open_memstream(&text, &n_bytes);

	if (!stream)
		return NULL;
	if (backoff)
		numbers_print(stream, backoff_names, backoff->of, N_BACKOFF_FIELDS);
	for (size_t i = 0; i < n_boots; i++)
		numbers_print(stream, figure_names, boots[i].of, N_FIGURES);
	return fclose(stream) == 0 ? TAKE_PTR(text) : NULL;
}

char *figures_format(const struct figures *figures)
{
	return format_lines(NULL, figures, 1);
}

static int save_limit(const struct root *root, const struct state_paths *state,
		      const struct backoff *backoff)
{
	char text[32];
	int r;

	if (backoff->of[BACKOFF_CAUSE] == BACKOFF_NONE) {
		r = root_remove(root, state->limit, 0);
		return r == -ENOENT ? 0 : r;
	}
	snprintf(text, sizeof(text), "%" PRIu64 "\n", backoff->of[BACKOFF_LIMIT_BYTES]);
	return root_write_text(root, state->limit, text);
}

int history_add(const struct root *root, const struct state_paths *state,
		const struct figures *boot)
{
	struct history history = history_load(root, state);
	AUTO_FREE char *text = NULL;
	int r;

	if (history.n_boots == HISTORY_BOOTS) {
		struct figures *oldest = &history.boots[history.boots->of[FIGURE_RECORDED] == 1];

		history.n_boots--;
		memmove(oldest, oldest + 1,
			(history.boots + history.n_boots - oldest) * sizeof(*oldest));
	}
	history.boots[history.n_boots++] = *boot;
	backoff_update(&history.backoff, boot);

	text = format_lines(&history.backoff, history.boots, history.n_boots);
	r = text ? root_make_folder(root, state->folder) : -ENOMEM;
	if (r == 0)
		r = root_write_text(root, state->history, text);
	forget_oldest_slot(root, state);
	/* Without a history to count the boots down, a limit would never be lifted. */
	if (r < 0)
		history.backoff.of[BACKOFF_CAUSE] = BACKOFF_NONE;
	return save_limit(root, state, &history.backoff) ?: r;
}
