/* Loads, teaches and saves a named list after a start. */
#include "upkeep/run/learning.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>

#include "record/folios.h"
#include "record/known_paths.h"
#include "upkeep/changes.h"
#include "upkeep/refresh.h"
#include "upkeep/run/judgement.h"
#include "upkeep/run/prefetch.h"
#include "upkeep/run/seen.h"

static bool is_elf(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	char magic[SELFMAG];

	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	return read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* A replay reads small folios. Whatever else has cached a file may have used large ones. */
static int observe(struct start *start, const struct chosen_list *chosen, const char *path,
		   const struct profile *listed, const struct profile *cut, struct observation *ret)
{
	AUTO(profile_done) struct profile seen = { 0 };
	AUTO(profile_done) struct profile own = { 0 };
	struct judgement judgement = { start, &seen, listed, .is_code = is_elf };
	int r = profile_add_all(&own, listed) ?: profile_add_all(&own, cut);
	struct utsname kernel;

	judgement.is_coarse = uname(&kernel) == 0 && folios_are_mapped_whole(kernel.release) &&
			      (listed->n_entries == 0 || !(start->facts.prefetch & PREFETCH_COLD));
	if (r >= 0)
		r = seen_make_profile(start, &chosen->settings, path, &own, &seen);
	return r < 0 ? r : judge_start(&judgement, ret);
}

static int add_kept(struct profile *profile, const struct profile *old)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < old->n_entries; i++)
		if (old->entries[i].flags & USE_KEEP)
			r = profile_add_copy(profile, old->entries[i].path, &old->entries[i]);
	return r < 0 ? r : profile_normalize(profile);
}

static int make_list(struct start *start, const struct refresh *old, const char *path,
		     bool replaces)
{
	AUTO(observation_done) struct observation observation = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(list_done) struct list list = { 0 };
	struct fault fault;
	int r = observe(start, &old->chosen, path, &(struct profile){ 0 }, &(struct profile){ 0 },
			&observation)
			?: add_kept(&observation.missed, &old->profile)
			?: fsmap_open_root("/", &map, &fault);

	if (r >= 0)
		r = fsmap_build_list(map, &observation.missed, NULL, &list, &fault);
	if (r < 0 || totals_of_list(&list).data_bytes == 0)
		return r;
	return (replaces ? store_save_named : store_create_named)(path, &list, &fault);
}

static size_t count_guesses(const struct profile *profile)
{
	size_t n_guesses = 0;

	for (size_t i = 0; i < profile->n_entries; i++)
		n_guesses += (profile->entries[i].flags & USE_CHANGED) != 0;
	return n_guesses;
}

/* Returns 1 if the start has taught something. */
static int teach(struct refresh *refresh, struct start *start, bool has_changed,
		 struct evidence *evidence)
{
	AUTO(observation_done) struct observation observation = { .kernel_release = "" };
	struct profile *profile = &refresh->profile;
	uint64_t listed_bytes = profile_total_bytes(profile), learnt_bytes;
	bool was_cold = start->facts.prefetch & PREFETCH_COLD;
	size_t n_guesses = count_guesses(profile);
	int r = observe(start, &refresh->chosen, refresh->chosen.path, profile,
			&evidence->parts[EVIDENCE_CUT], &observation);

	/* Such a start may only pass an address to a browser that is running. */
	if (r < 0 || (!was_cold && !(start->facts.prefetch & PREFETCH_NO_LIST) &&
		      !judge_is_typical(profile, &observation.used)))
		return r;
	/* If the list is another program's, this start says nothing of what that one uses. */
	observation.use_known = !(start->facts.prefetch & PREFETCH_NO_LIST);
	observation.is_partial = !was_cold;
	observation.system_changed =
		has_changed || !observation.use_known || (was_cold && n_guesses > 0);
	r = learn_from_boot(profile, &refresh->chosen.list, &observation, evidence,
			    &refresh->learnt);
	learnt_bytes = profile_total_bytes(profile);
	/* The rules of a boot do not count a guess that is replaced. */
	refresh->learnt.worth_saving |=
		count_guesses(profile) != n_guesses ||
		MAX(learnt_bytes, listed_bytes) - MIN(learnt_bytes, listed_bytes) >= NOTABLE_BYTES;
	return r < 0 ? r : 1;
}

static int update_list(struct refresh *refresh, struct start *start)
{
	const char *path = store_evidence_path(refresh->chosen.path, (char[PATH_MAX]){ 0 });
	AUTO(evidence_done) struct evidence evidence = { 0 };
	bool is_new = evidence_load(&evidence, path) < 0;
	bool is_stale = changes_weigh(&refresh->staleness, &(struct profile){ 0 }).worth_rewrite;
	int taught = start_was_seen(&start->facts)
			     ? teach(refresh, start, is_new || is_stale, &evidence)
			     : 0;
	struct fault fault;
	int r = MIN(taught, 0);

	/* Saving replaces the locked file, so the evidence goes first. */
	if (taught > 0)
		evidence_save(&evidence, &refresh->exclusions, path);
	if (r >= 0 && (is_stale || refresh->learnt.worth_saving))
		r = refresh_save(refresh, &fault);
	return r;
}

static bool has_stale_namesake(const struct staleness *staleness, const char *path)
{
	for (size_t i = 0; i < staleness->n_entries; i++)
		if (strcmp(basename(staleness->entries[i].path), basename(path)) == 0)
			return true;
	return false;
}

/* Whether the command, or a program that it ran, was moved or updated since it was listed. */
static bool program_has_changed(const struct start *start, const struct staleness *staleness)
{
	for (const struct known_path *file = NULL; (file = table_next(&start->log.paths, file));)
		if (file->is_program && has_stale_namesake(staleness, table_key(file)))
			return true;
	return (start->facts.prefetch & PREFETCH_NO_LIST) ||
	       has_stale_namesake(staleness, start->words[0]);
}

int learn_from_start(struct start *start)
{
	const struct list_choice choice = { .name = start->name };
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(choice);
	char path[PATH_MAX];
	struct fault fault;
	int r = refresh_compare(&refresh, LOAD_LOCKED, &fault);
	/* If most files are gone but the program is the same, their disk may only be away. */
	bool replaces = r == -EBADMSG || (r >= 0 && staleness_lacks_most(&refresh.staleness) &&
					  program_has_changed(start, &refresh.staleness));

	if (r >= 0 && !replaces)
		return staleness_lacks_most(&refresh.staleness) ? 0 : update_list(&refresh, start);
	if ((r != -ENOENT && !replaces) || !start_was_seen(&start->facts))
		return r;
	closep(&refresh.chosen.fd);
	return store_named_path(start->name, path, &fault)
		       ?: make_list(start, &refresh, path, replaces);
}
