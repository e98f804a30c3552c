/* What a sampled start proves about a list, and which files are documents. */
#include "tests/unit/unit.h"

#include <string.h>

#include "upkeep/run/documents.h"
#include "upkeep/run/follow.h"
#include "upkeep/run/judgement.h"

#define LIBRARY "/usr/lib/a.so"
#define DATA "/usr/share/data"

struct trial {
	struct start start;
	struct observation result;
	bool is_coarse;
};

#define AUTO_TRIAL AUTO(trial_done) struct trial trial = { .start.facts.sampled.n_looks = 100 }

static void trial_done(struct trial *trial)
{
	start_done(&trial->start);
	observation_done(&trial->result);
}

static struct profile parsed(const char *text)
{
	struct profile profile = { 0 };

	assert_int_equal(profile_parse(&profile, text, strlen(text), NULL), 0);
	assert_int_equal(profile_normalize(&profile), 0);
	return profile;
}

static bool is_library(const char *path)
{
	return strstr(path, ".so");
}

static struct known_path *mapped(struct page_log *log, const char *path)
{
	struct known_path *file = known_path_note(log, path, 0);

	file->is_mapped = file->stayed = true;
	file->is_code = is_library(path);
	file->n_looks = 100;
	return file;
}

static void judge(struct trial *trial, const char *listed_text, const char *seen_text)
{
	AUTO(profile_done) struct profile listed = parsed(listed_text);
	AUTO(profile_done) struct profile seen = parsed(seen_text);
	const struct judgement judgement = { &trial->start, &seen, &listed, trial->is_coarse,
					     is_library };

	observation_done(&trial->result);
	assert_int_equal(judge_start(&judgement, &trial->result), 0);
}

#define assert_missed(bytes) assert_int_equal(profile_total_bytes(&trial.result.missed), bytes)
#define assert_used(bytes) assert_int_equal(profile_total_bytes(&trial.result.used), bytes)

static void test_a_neighbour_is_missed_only_if_it_was_waited_for(void **state UNUSED)
{
	AUTO_TRIAL;

	mapped(&trial.start.log, LIBRARY);
	judge(&trial, LIBRARY "\t0+4096", LIBRARY "\t0+65536");
	assert_missed(0);
	judge(&trial, LIBRARY "\t0+4096", LIBRARY "\t0+65536 read=8192+4096");
	assert_missed(4096);
	judge(&trial, LIBRARY "\t0+4096", LIBRARY "\t0+65536,1048576+8192");
	assert_missed(8192);
}

static void test_large_folios_add_nothing_nearby_and_new_files_as_a_guess(void **state UNUSED)
{
	AUTO_TRIAL;

	trial.is_coarse = true;
	mapped(&trial.start.log, LIBRARY);
	judge(&trial, LIBRARY "\t0+4096", LIBRARY "\t0+2097152");
	assert_missed(0);
	judge(&trial, "", LIBRARY "\t0+2097152");
	assert_missed(2 * MIB);
	assert_true(trial.result.missed.entries->flags & USE_CHANGED);
}

static void test_pages_count_as_unused_only_where_looks_could_see_them(void **state UNUSED)
{
	AUTO_TRIAL;
	struct known_path *file = mapped(&trial.start.log, LIBRARY);

	judge(&trial, LIBRARY "\t0+40960", LIBRARY "\t0+36864");
	assert_used(36864);
	/* The process ended, so its last moment is unseen. */
	file->stayed = false;
	judge(&trial, LIBRARY "\t0+40960", LIBRARY "\t0+36864");
	assert_used(40960);
	judge(&trial, LIBRARY "\t0+40960", LIBRARY "\t0+4096");
	assert_used(4096);
	file->n_looks = 2;
	judge(&trial, LIBRARY "\t0+40960", LIBRARY "\t0+4096");
	assert_used(40960);
}

static void test_an_unseen_library_is_unused_unless_a_child_could_hide_it(void **state UNUSED)
{
	AUTO_TRIAL;

	judge(&trial, LIBRARY "\t0+4096\n/usr/lib\tlookup", "");
	assert_int_equal(trial.result.used.n_entries, 0);
	trial.start.facts.sampled.had_children = true;
	judge(&trial, LIBRARY "\t0+4096\n/usr/lib\tlookup", "");
	assert_int_equal(trial.result.used.n_entries, 2);
	judge(&trial, LIBRARY "\t0+1048576", "");
	assert_used(0);
}

static void test_a_file_that_is_read_is_unused_only_if_too_little_was_read(void **state UNUSED)
{
	AUTO_TRIAL;

	judge(&trial, DATA "\t0+4096", "");
	assert_used(4096);
	judge(&trial, DATA "\t0+8388608", "");
	assert_used(0);
	trial.start.facts.sampled.read_bytes = 3 * MIB;
	judge(&trial, DATA "\t0+8388608", "");
	assert_used(8 * MIB);
	judge(&trial, DATA "\t0+8388608\n" DATA "2\t0+8388608", "");
	assert_used(0);
	/* As Java's class library: its index is mapped, and the rest is read. */
	mapped(&trial.start.log, DATA)->open_bytes = 8 * MIB;
	judge(&trial, DATA "\t0+8388608", DATA "\t0+4096");
	assert_used(8 * MIB);
}

static void test_a_start_that_needs_little_is_not_typical(void **state UNUSED)
{
	AUTO(profile_done) struct profile listed = parsed(LIBRARY "\t0+40960");
	AUTO(profile_done) struct profile guessed = parsed(LIBRARY "\t0+40960 changed");
	AUTO(profile_done) struct profile used = parsed(LIBRARY "\t0+16384");

	assert_true(judge_is_typical(&listed, &listed));
	assert_false(judge_is_typical(&listed, &used));
	assert_true(judge_is_typical(&guessed, &used));
}

static bool is_kept(const struct page_log *log, const char *path, char *argument)
{
	AUTO(profile_done) struct profile profile = parsed(path);
	AUTO(profile_done) struct profile own = parsed("/srv/listed");
	const struct document_clues clues = { (char *[]){ "x", argument, NULL }, "/srv/project/src",
					      "/var/lib/u", &own };

	assert_int_equal(documents_drop(&profile, log, &clues), 0);
	return profile.n_entries == 1;
}

static void test_a_file_is_a_document_unless_programs_live_there(void **state UNUSED)
{
	static const char *const own[] = { "/usr/share/x/a", "/etc/passwd",  "/var/lib/u/.config/a",
					   "/srv/p/share/a", "/srv/whole/a", "/srv/work/plugin.so",
					   "/srv/listed" };
	static const char *const documents[] = { "/var/lib/u/a",
						 "/var/lib/u/Downloads/a",
						 "/var/lib/u/.cache/thumbnails/a",
						 "/var/lib/u/.local/share/Trash/a",
						 "/var/lib/u/share/a",
						 "/home/other/.config/a",
						 "/srv/p/notes",
						 "/srv/work/a",
						 "/usrx/a",
						 "/var/mail/u",
						 "/var/lib/u/.ssh/key",
						 "/srv/project/notes" };
	AUTO(page_log_done) struct page_log log = { 0 };

	mapped(&log, "/srv/p/bin/x")->is_program = true;
	mapped(&log, "/srv/whole/x")->is_program = true;
	mapped(&log, "/srv/whole/lib/x.so");
	mapped(&log, "/var/lib/u/x")->is_program = true;
	mapped(&log, "/var/lib/u/x.so");
	mapped(&log, "/var/lib/u/Downloads/x")->is_program = true;
	mapped(&log, "/var/lib/u/.local/bin/x")->is_program = true;
	mapped(&log, "/var/lib/u/bin/x")->is_program = true;
	mapped(&log, "/srv/work/plugin.so");
	mapped(&log, "/srv/project/x")->is_program = true;
	mapped(&log, "/srv/project/x.so");
	for (size_t i = 0; i < N_ELEMENTS(own); i++)
		assert_true(is_kept(&log, own[i], NULL));
	for (size_t i = 0; i < N_ELEMENTS(documents); i++)
		assert_false(is_kept(&log, documents[i], NULL));
}

static void test_what_the_command_line_names_is_a_document(void **state UNUSED)
{
	static char *const words[] = { "/etc/passwd",	       "--in=/etc/passwd",
				       "@/etc/../etc/passwd",  "file:///etc/passwd",
				       "file:///etc/p%61sswd", "/etc" };
	const struct page_log log = { 0 };

	for (size_t i = 0; i < N_ELEMENTS(words); i++)
		assert_false(is_kept(&log, "/etc/passwd", words[i]));
	assert_true(is_kept(&log, "/etc/passwd", "-v"));
}

static void test_a_file_is_read_whole_once_its_seeks_would_pay_for_that(void **state UNUSED)
{
	assert_false(follow_pays(&(struct known_path){ .mapped_bytes = 4 * KIB }));
	assert_false(follow_pays(&(struct known_path){ .mapped_bytes = 4 * KIB, .n_waits = 3 }));
	assert_true(follow_pays(&(struct known_path){ .mapped_bytes = MIB, .n_waits = 4 }));
	assert_false(follow_pays(&(struct known_path){ .mapped_bytes = 30 * MIB, .n_waits = 15 }));
	assert_true(follow_pays(&(struct known_path){ .mapped_bytes = 30 * MIB, .n_waits = 20 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_neighbour_is_missed_only_if_it_was_waited_for),
		cmocka_unit_test(test_large_folios_add_nothing_nearby_and_new_files_as_a_guess),
		cmocka_unit_test(test_pages_count_as_unused_only_where_looks_could_see_them),
		cmocka_unit_test(test_an_unseen_library_is_unused_unless_a_child_could_hide_it),
		cmocka_unit_test(test_a_file_that_is_read_is_unused_only_if_too_little_was_read),
		cmocka_unit_test(test_a_start_that_needs_little_is_not_typical),
		cmocka_unit_test(test_a_file_is_a_document_unless_programs_live_there),
		cmocka_unit_test(test_what_the_command_line_names_is_a_document),
		cmocka_unit_test(test_a_file_is_read_whole_once_its_seeks_would_pay_for_that),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
