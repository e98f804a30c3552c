/* Keeps the request for a gathering and the record of the last one, in the state folder. */
#include "upkeep/gathering.h"

#include <inttypes.h>
#include <stdio.h>

#include "gather/donor.h"
#include "gather/refusal.h"
#include "setup/setup.h"
#include "system/boot_decision.h"

#define NSEC_PER_MS 1000000
/* The modelled disk time just after the gathering. The refresh after boot adds it. */
#define DISK_TIME_KEY "disk_ms"

static int check_root(const struct root *root, const struct list *list, uint64_t n_bytes,
		      struct fault *fault)
{
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	AUTO(listed_mount_close) struct listed_mount mount = LISTED_MOUNT_CLOSED;
	struct move_facts facts;
	int r = move_open_root(&fds, root->fd, list, &mount, &facts, fault);

	if (r < 0)
		return r;
	if (move_facts_have_option(&facts, "ro"))
		return fault_set(fault, -EROFS, "the root is mounted read-only");
	if (!donor_has_room(mount.mount_fd, n_bytes))
		return fault_set(fault, -ENOSPC, "the root has no room for a second copy of %s",
				 SIZE_TEXT(n_bytes));
	return 0;
}

/* From the file's settings alone, since kernel options hold for this boot only. */
static int check_next_boot(const struct root *root, struct fault *fault)
{
	AUTO(status_file_done) struct status_file boot = status_file_load(root, BOOT_STATUS_PATH);
	struct boot_decision decision;
	struct settings settings;
	struct boot_facts facts;

	if (!setup_is_enabled(root))
		return fault_set(fault, -ENOEXEC, "bootwarm is not enabled; run 'bootwarm enable'");
	/* Only this boot can show that a hand-made initramfs starts the replayer. */
	if (!setup_find(root).generator && !status_file_is(&boot, "started_by", "initramfs"))
		return fault_set(fault, -EBUSY, GATHERING_NEEDS_INITRAMFS_TEXT);
	settings_load(root->fd, NULL, &settings, &(struct fault){ "" });
	facts = boot_facts_of_next_boot(root->fd, &settings);
	decision = boot_decide(&facts);
	if (decision.action != BOOT_REPLAY)
		return fault_set(fault, -EAGAIN, "the next boot is not prefetched: %s",
				 decision.reason);
	return 0;
}

int gathering_judge(const struct root *root, const struct settings *settings,
		    const struct list *list, struct gathering_prospect *ret)
{
	struct simulation_parameters parameters = simulation_of_system(root, settings);
	int r = gathering_estimate(list, &parameters, &ret->estimate);

	ret->model = parameters.model.name;
	if (r == 0)
		ret->is_refused =
			check_root(root, list, ret->estimate.n_bytes, &ret->refusal) < 0 ||
			check_next_boot(root, &ret->refusal) < 0;
	return r;
}

int gathering_request(const struct root *root, const struct state_paths *state)
{
	return root_make_folder(root, state->folder)
		       ?: root_write_text(root, state->gather_request, "");
}

struct status_file gathering_load_record(const struct root *root, const struct state_paths *state)
{
	struct status_file record = status_file_load(root, state->gather_record);

	if (record.error == 0 && !status_file_text(&record, GATHERING_KEY))
		status_file_append(&record, GATHERING_KEY "=interrupted");
	return record;
}

bool gathering_needs_mapping(const struct status_file *record)
{
	return record->error == 0 && !status_file_text(record, DISK_TIME_KEY);
}

static int save_record(const struct root *root, const struct state_paths *state,
		       const struct status_file *result, uint64_t disk_nsec)
{
	struct record_text record;
	uint64_t n_bytes = 0;
	char text[sizeof(record.text) + 32];

	status_file_number(result, GATHERED_BYTES_KEY, &n_bytes);
	record = gathering_record_text(status_file_text(result, GATHERING_KEY), n_bytes,
				       status_file_text(result, GATHERING_REASON_KEY));
	snprintf(text, sizeof(text), "%s" DISK_TIME_KEY "=%" PRIu64 "\n", record.text,
		 disk_nsec / NSEC_PER_MS);
	return root_write_text(root, state->gather_record, text);
}

/*
 * What the last gathering could not move, the next cannot either, and every boot would wait for
 * it. So the disk time must have grown since. After a fault, only the user asks again. A
 * refusal delays no boot, and its cause may be gone.
 */
static bool may_repeat(const struct status_file *record, const struct gathering_estimate *estimate)
{
	uint64_t disk_ms = 0;

	if (status_file_is(record, GATHERING_KEY, "failed") ||
	    status_file_is(record, GATHERING_KEY, "interrupted"))
		return false;
	if (status_file_is(record, GATHERING_KEY, "refused"))
		return true;
	status_file_number(record, DISK_TIME_KEY, &disk_ms);
	return (double)estimate->before_nsec * (1 - MIN_GATHERING_GAIN) >=
	       (double)disk_ms * NSEC_PER_MS;
}

int gathering_follow_up(const struct root *root, const struct settings *settings,
			const struct status_file *boot, const struct list *list)
{
	const struct state_paths state = state_find(root, settings);
	AUTO(status_file_done) struct status_file record = gathering_load_record(root, &state);
	bool was_refused = status_file_is(boot, GATHERING_KEY, "refused");
	bool is_new = was_refused || gathering_needs_mapping(&record);
	struct gathering_prospect prospect;
	int r;

	if (!is_new && !settings->gather)
		return 0;
	r = gathering_judge(root, settings, list, &prospect);
	if (r < 0)
		return r;
	if (was_refused)
		root_remove(root, state.gather_request, 0);
	if (is_new)
		return save_record(root, &state, was_refused ? boot : &record,
				   prospect.estimate.before_nsec);
	if (!gathering_pays(&prospect) || !may_repeat(&record, &prospect.estimate))
		return 0;
	return gathering_request(root, &state) ?: true;
}
