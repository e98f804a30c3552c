/* The gather verb: says what a gathering would move and gain, and asks the next boot for it. */
#include <inttypes.h>
#include <unistd.h>

#include "cli/fields.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "cli/verbs/gather.h"
#include "upkeep/refresh.h"

#define SECONDS(nsec) ((double)(nsec) / 1e9)

void gathering_add_json(json_object *object, const struct gathering_prospect *prospect)
{
	const struct gathering_estimate *estimate = &prospect->estimate;

	json_add_number(object, "files", estimate->n_files);
	json_add_number(object, "bytes", estimate->n_bytes);
	json_add_text(object, "disk", prospect->model);
	json_add_decimal(object, "disk_ms", true, SECONDS(estimate->before_nsec) * 1000);
	json_add_decimal(object, "gathered_disk_ms", true, SECONDS(estimate->after_nsec) * 1000);
	json_add_decimal(object, "gain", true, gathering_gain(estimate));
	json_add_text(object, "refusal", prospect->is_refused ? prospect->refusal.text : NULL);
}

unsigned gathering_gain_percent(const struct gathering_prospect *prospect)
{
	return (unsigned)(gathering_gain(&prospect->estimate) * 100);
}

static void print_plan(const struct gathering_prospect *prospect)
{
	const struct gathering_estimate *estimate = &prospect->estimate;

	printf("A gathering would move %s of %" PRIu64 " system file%s together.\n",
	       SIZE_TEXT(estimate->n_bytes), estimate->n_files, plural(estimate->n_files));
	printf("On the %s model, a prefetched boot's disk time would go from %.2f s to %.2f s: "
	       "a gain of %u%%.\n",
	       prospect->model, SECONDS(estimate->before_nsec), SECONDS(estimate->after_nsec),
	       gathering_gain_percent(prospect));
	if (!gathering_pays(prospect))
		printf("That is under %.0f%%, so nothing is moved.\n", MIN_GATHERING_GAIN * 100);
}

/* Judges the system as it is now, whatever has changed since its list was saved. */
static int judge(struct refresh *refresh, enum list_lock lock, struct gathering_prospect *ret,
		 struct fault *fault)
{
	const struct chosen_list *chosen = &refresh->chosen;
	AUTO(list_done) struct list list = { 0 };
	int r = refresh_compare(refresh, lock, fault);

	if (r >= 0)
		r = fsmap_build_list_for(refresh->map, &refresh->profile, LIST_PRIVATE, NULL, &list,
					 fault);
	if (r < 0)
		return r;
	r = gathering_judge(&chosen->root, &chosen->settings, &list, ret);
	if (r < 0)
		return fault_set(fault, r, "cannot estimate the gain: %s", error_text(r));
	return ret->is_refused
		       ? fault_set(fault, -EOPNOTSUPP, "cannot gather: %s", ret->refusal.text)
		       : 0;
}

static int request(struct refresh *refresh, struct fault *fault)
{
	const struct chosen_list *chosen = &refresh->chosen;
	const struct state_paths state = state_find(&chosen->root, &chosen->settings);
	int r = refresh->staleness.n_entries > 0 ? refresh_save(refresh, fault) : 0;

	return r < 0 ? r
		     : describe_write(gathering_request(&chosen->root, &state),
				      state.gather_request, &stderr_sink, fault);
}

int verb_gather(const struct options *options)
{
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(list_choice_of(options));
	AUTO_JSON json_object *object = NULL;
	struct gathering_prospect prospect = { 0 };
	struct fault fault;
	bool asks;
	int r;

	if (geteuid() != 0)
		return log_error(-EPERM, "gathering needs privilege; run this as root");
	r = judge(&refresh, options->dry_run ? LOAD_UNLOCKED : LOAD_LOCKED, &prospect, &fault);
	if (r < 0)
		return log_fault(r, &fault);
	if (!options->json)
		print_plan(&prospect);
	asks = gathering_pays(&prospect) && !options->dry_run;
	r = asks ? request(&refresh, &fault) : 0;
	if (r < 0)
		return log_fault(r, &fault);
	if (options->json) {
		object = json_object_new_object();
		gathering_add_json(object, &prospect);
		json_add_bool(object, "requested", asks);
		return json_print(object);
	}
	if (asks)
		printf("The next boot moves them before it starts the system, and stops after %u "
		       "s.\n"
		       "If a splash screen hides its progress, press Esc.\n",
		       (unsigned)refresh.chosen.settings.deadline_s);
	return 0;
}
