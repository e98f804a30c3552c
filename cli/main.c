/* Parses the command line. Two tables drive the parsing, the dispatch and the help. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"
#include "upkeep/named.h"
#include "cli/options.h"

enum option_id {
	OPTION_OUTPUT,
	OPTION_NAME,
	OPTION_USER,
	OPTION_ROOT,
	OPTION_IMAGE,
	OPTION_PARTITION,
	OPTION_EMBED,
	OPTION_UNBOUND,
	OPTION_JSON,
	OPTION_CHECK,
	OPTION_SORT,
	OPTION_SORTED,
	OPTION_NO_REBUILD,
	OPTION_BOOT,
	OPTION_HOOK,
	OPTION_EXACT,
	OPTION_SETTLE,
	OPTION_WAIT,
	OPTION_SHUTDOWN,
	OPTION_DISK,
	OPTION_TRANSFER,
	OPTION_PER_COMMAND,
	OPTION_PARALLEL,
	OPTION_RPM,
	OPTION_SEEK,
	OPTION_STROKE,
	OPTION_LOOK_AHEAD,
	OPTION_READ_AHEAD,
	OPTION_PROBES,
	OPTION_HELP,
	OPTION_VERSION,
	N_OPTIONS,
};

#define WITH(name) (1u << OPTION_##name)
#define WITH_ANY_VERB (WITH(HELP) | WITH(VERSION))
#define WITH_ANY_SOURCE (WITH(ROOT) | WITH(IMAGE) | WITH(PARTITION))
#define WITH_ANY_MODEL                                                                             \
	(WITH(DISK) | WITH(TRANSFER) | WITH(PER_COMMAND) | WITH(PARALLEL) | WITH(RPM) |            \
	 WITH(SEEK) | WITH(STROKE) | WITH(LOOK_AHEAD) | WITH(READ_AHEAD) | WITH(PROBES))
#define FIELD(name) offsetof(struct options, name)

_Static_assert(N_OPTIONS <= 32, "a set of options is an unsigned");

/* What getopt_long() returns: for an operand, and for the first long option. */
#define CODE_OPERAND 1
#define CODE_LONG 256

static const struct option_row {
	const char *name;
	size_t field;	   /* a string if there is a value, and otherwise a bool */
	const char *value; /* its name in the help */
	const char *summary;
	unsigned excludes, needs;
	bool no_operands;
	char letter;
} option_rows[N_OPTIONS] = {
	[OPTION_OUTPUT] = { "output", FIELD(output), "FILE", .summary = "Write to FILE",
			    .letter = 'o' },
	[OPTION_NAME] = { "name", FIELD(name), "NAME", .summary = "Work on your list called NAME",
			  .excludes = WITH(ROOT) | WITH(IMAGE) | WITH(BOOT) | WITH(HOOK),
			  .no_operands = true },
	[OPTION_USER] = { "user", FIELD(user), "USER",
			  .summary = "Run COMMAND as USER, whose list it will be",
			  .excludes = WITH(BOOT) },
	[OPTION_ROOT] = { "root", FIELD(root), "DIR",
			  .summary = "Work on the system in DIR instead of /" },
	[OPTION_IMAGE] = { "image", FIELD(image), "FILE",
			   .summary = "Map the file system or the whole disk in FILE",
			   .excludes = WITH(ROOT) },
	[OPTION_PARTITION] = { "partition", FIELD(partition), "PART",
			       .summary = "The image's root, by number, name, label or UUID",
			       .needs = WITH(IMAGE) },
	[OPTION_EMBED] = { "embed", FIELD(embed),
			   .summary = "Also put the list into the image, where a boot finds it",
			   .needs = WITH(IMAGE) },
	[OPTION_UNBOUND] = { "unbound", FIELD(unbound),
			     .summary = "Take DIR for a source tree, even if it is a mount point",
			     .needs = WITH(ROOT) },
	[OPTION_JSON] = { "json", FIELD(json), .summary = "Print JSON" },
	[OPTION_CHECK] = { "check", FIELD(check),
			   .summary = "Print one sentence; exit with 3 if something is wrong" },
	[OPTION_SORT] = { "sort", FIELD(sort),
			  .summary = "Give a file for mksquashfs -sort, not the profile" },
	[OPTION_SORTED] = { "sorted", FIELD(sorted),
			    .summary = "The image is packed by the file from 'export --sort'",
			    .excludes = WITH(EMBED) },
	[OPTION_NO_REBUILD] = { "no-rebuild", FIELD(no_rebuild),
				.summary = "Leave the initramfs for you to rebuild" },
	[OPTION_BOOT] = { "boot", FIELD(boot), .summary = "Run as this verb's systemd unit does",
			  .excludes = WITH(ROOT) | WITH(IMAGE) | WITH(JSON) | WITH(HOOK),
			  .no_operands = true },
	[OPTION_HOOK] = { "hook", FIELD(hook),
			  .summary = "For updaters: run at low priority, and never fail",
			  .excludes = WITH(IMAGE) | WITH(JSON), .no_operands = true },
	[OPTION_SHUTDOWN] = { "shutdown", FIELD(shutdown),
			      .summary = "As --wait, but only if this boot is being recorded" },
	[OPTION_SETTLE] = { "settle", FIELD(settle),
			    .summary = "Go on recording until the boot's reading dies down" },
	[OPTION_WAIT] = { "wait", FIELD(wait), .summary = "Return when the list is saved" },
	[OPTION_EXACT] = { "exact", FIELD(exact),
			   .summary = "Record only the pages that are really used" },
	[OPTION_DISK] = { "disk", FIELD(model.disk), "MODEL",
			  .summary = "Start from the model hdd (the default), emmc or ssd" },
	[OPTION_TRANSFER] = { "transfer", FIELD(model.transfer), "RATE",
			      .summary = "Megabytes read in a second" },
	[OPTION_PER_COMMAND] = { "per-command", FIELD(model.per_command), "MS",
				 .summary = "The least time that a command takes" },
	[OPTION_PARALLEL] = { "parallel", FIELD(model.parallel), "N",
			      .summary = "Commands served at a time" },
	[OPTION_RPM] = { "rpm", FIELD(model.rpm), "N", .summary = "Turns a minute; 0 for flash" },
	[OPTION_SEEK] = { "seek", FIELD(model.seek), "MS", .summary = "The shortest seek" },
	[OPTION_STROKE] = { "stroke", FIELD(model.stroke), "MS",
			    .summary = "What a seek across 500 GB takes on top" },
	[OPTION_LOOK_AHEAD] = { "look-ahead", FIELD(model.look_ahead), "KIB",
				.summary = "The disk's look-ahead buffer" },
	[OPTION_READ_AHEAD] = { "read-ahead", FIELD(model.read_ahead), "KIB",
				.summary = "The kernel's read-ahead" },
	[OPTION_PROBES] = { "probes", FIELD(model.probes), "N",
			    .summary = "How often a boot probes the bare disk" },
	[OPTION_HELP] = { "help", FIELD(help), .summary = "Print this help", .letter = 'h' },
	[OPTION_VERSION] = { "version", FIELD(version), .summary = "Print the version",
			     .letter = 'V' },
};

static const struct verb {
	const char *name;
	const char *operands;
	size_t min_operands, max_operands;
	unsigned allowed, required;
	const char *summary;
	bool takes_command; /* whose own options are not ours */
} verbs[] = {
	{ "enable", "", 0, 0, WITH(ROOT) | WITH(NO_REBUILD), 0,
	  .summary = "Set up prefetching, and rebuild the initramfs" },
	{ "disable", "", 0, 0, WITH(ROOT) | WITH(NO_REBUILD), 0,
	  .summary = "Undo all that enable did" },
	{ "status", "", 0, 0, WITH(ROOT) | WITH(JSON) | WITH(CHECK), 0,
	  .summary = "Tell what boots gained, and what the next will do" },
	{ "reset", "", 0, 0, WITH(ROOT) | WITH(NAME), 0,
	  .summary = "Forget the list, so that the next boot is recorded" },
	{ "record", "[COMMAND]", 0, SIZE_MAX, WITH(NAME) | WITH(USER) | WITH(BOOT) | WITH(EXACT), 0,
	  .summary = "Record a command, or else this boot or the next", .takes_command = true },
	{ "done", "", 0, 0, WITH(SETTLE) | WITH(WAIT) | WITH(SHUTDOWN), 0,
	  .summary = "Tell the recorder that the boot is over" },
	{ "build", "PROFILE...", 1, SIZE_MAX,
	  WITH(OUTPUT) | WITH_ANY_SOURCE | WITH(EMBED) | WITH(UNBOUND) | WITH(SORTED) | WITH(JSON),
	  WITH(OUTPUT), .summary = "Merge profiles and map them to a block list" },
	{ "show", "[LIST]", 0, 1, WITH(NAME) | WITH(ROOT) | WITH(JSON), 0,
	  .summary = "Print a block list" },
	{ "export", "[LIST]", 0, 1, WITH(NAME) | WITH(ROOT) | WITH(OUTPUT) | WITH(SORT), 0,
	  .summary = "Print the profile that a block list was built from" },
	{ "verify", "[LIST]", 0, 1, WITH(NAME) | WITH_ANY_SOURCE | WITH(JSON), 0,
	  .summary = "Tell which entries of a block list are stale" },
	{ "refresh", "[LIST]", 0, 1,
	  WITH(NAME) | WITH_ANY_SOURCE | WITH(JSON) | WITH(HOOK) | WITH(BOOT), 0,
	  .summary = "Map the stale entries of a block list again" },
	{ "replay", "[LIST]", 0, 1, WITH(NAME) | WITH(ROOT) | WITH(JSON), 0,
	  .summary = "Prefetch a block list now" },
	{ "run", "COMMAND", 1, SIZE_MAX, WITH(NAME), 0,
	  .summary = "Start a command, and prefetch beside it", .takes_command = true },
	{ "predict", "PROGRAM...", 1, SIZE_MAX, WITH(OUTPUT) | WITH_ANY_SOURCE, 0,
	  .summary = "Print a profile from ELF headers alone" },
	{ "simulate", "[LIST]", 0, 1, WITH(NAME) | WITH(ROOT) | WITH(JSON) | WITH_ANY_MODEL, 0,
	  .summary = "Estimate a list's gain on a disk model" },
	{ "report", "[LIST]", 0, 1,
	  WITH(OUTPUT) | WITH(NAME) | WITH_ANY_SOURCE | WITH(JSON) | WITH_ANY_MODEL, 0,
	  .summary = "Write a page that shows where the time goes" },
};

static void print_options(unsigned wanted)
{
	puts("\nOptions:");
	for (unsigned id = 0; id < N_OPTIONS; id++) {
		const struct option_row *row = &option_rows[id];
		char spelling[32];

		if (!(wanted & 1u << id))
			continue;
		snprintf(spelling, sizeof(spelling), "--%s %s", row->name, row->value ?: "");
		if (row->letter)
			printf("  -%c, %-16s %s\n", row->letter, spelling, row->summary);
		else
			printf("      %-16s %s\n", spelling, row->summary);
	}
}

static void print_help(void)
{
	puts("Usage: bootwarm VERB [OPTION...] [OPERAND...]\n\n"
	     "Record what a boot or a program reads, and prefetch it in disk order next "
	     "time.\n\nVerbs:");
	for (const struct verb *verb = verbs; verb < verbs + N_ELEMENTS(verbs); verb++)
		printf("  %-8s %-11s %s\n", verb->name, verb->operands, verb->summary);
	print_options(WITH_ANY_VERB);
	puts("\nFor a verb's options run 'bootwarm VERB --help'. See also bootwarm(8).");
}

static void print_usage(const struct verb *verb)
{
	printf("Usage: bootwarm %s%s%s", verb->name, *verb->operands ? " " : "", verb->operands);
	for (unsigned id = 0; id < N_OPTIONS; id++)
		if (verb->required & 1u << id)
			printf(" --%s %s", option_rows[id].name, option_rows[id].value);
	printf(" [OPTION...]\n");
}

static void print_verb_help(const struct verb *verb)
{
	/* Options after a command would be its own. */
	if (verb->takes_command)
		printf("Usage: bootwarm %s [OPTION...] %s\n", verb->name,
		       verb->min_operands ? "-- COMMAND [ARGUMENT...]"
					  : "[-- COMMAND [ARGUMENT...]]");
	else
		print_usage(verb);
	printf("\n%s.\n", verb->summary);
	print_options(verb->allowed | WITH(HELP));
	puts("\nSee also bootwarm(8).");
}

static const struct option_row *option_by_code(int code)
{
	if (code >= CODE_LONG)
		return &option_rows[code - CODE_LONG];
	for (unsigned id = 0; code && id < N_OPTIONS; id++)
		if (option_rows[id].letter == code)
			return &option_rows[id];
	return NULL;
}

static int refuse_option(int code, const char *word)
{
	const struct option_row *row = option_by_code(optopt);
	const char letter[] = { '-', optopt, '\0' };

	if (code == ':')
		return log_error(-EINVAL, "--%s needs a %s", row->name, row->value);
	if (row)
		return log_error(-EINVAL, "--%s takes no value", row->name);
	return log_error(-EINVAL, "unknown option '%s'", ESCAPED(optopt ? letter : word));
}

static int store_option(const struct option_row *row, struct options *options, unsigned *given)
{
	void *field = (char *)options + row->field;
	unsigned bit = 1u << (row - option_rows);

	if (!row->value)
		*(bool *)field = true;
	else if (*given & bit)
		return log_error(-EINVAL, "--%s is given twice", row->name);
	else if (!*optarg)
		return log_error(-EINVAL, "--%s needs a %s, but it is empty", row->name,
				 row->value);
	else
		*(const char **)field = optarg;
	*given |= bit;
	return 0;
}

static const struct verb *find_verb(const char *name)
{
	for (const struct verb *verb = verbs; verb < verbs + N_ELEMENTS(verbs); verb++)
		if (strcmp(verb->name, name) == 0)
			return verb;
	return NULL;
}

static bool command_has_begun(const struct options *options)
{
	const struct verb *verb = options->n_operands > 1 ? find_verb(options->operands[0]) : NULL;

	return verb && verb->takes_command;
}

/* The verb is left as the first operand. */
static int parse_words(int argc, char **argv, struct options *options, unsigned *given)
{
	struct option long_options[N_OPTIONS + 1] = { 0 };
	/* The dash lets options follow operands even under POSIXLY_CORRECT. */
	char letters[2 * N_OPTIONS + 3] = "-:", *end = letters + strlen(letters);
	int code, r = 0;

	for (unsigned id = 0; id < N_OPTIONS; id++) {
		const struct option_row *row = &option_rows[id];

		long_options[id] = (struct option){ row->name, !!row->value, NULL, CODE_LONG + id };
		if (row->letter)
			*end++ = row->letter;
		if (row->letter && row->value)
			*end++ = ':';
	}
	while (r == 0 && !command_has_begun(options) &&
	       (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1) {
		if (code == CODE_OPERAND)
			options->operands[options->n_operands++] = optarg;
		else if (code == '?' || code == ':')
			r = refuse_option(code, argv[optind - 1]);
		else
			r = store_option(option_by_code(code), options, given);
	}
	while (optind < argc)
		options->operands[options->n_operands++] = argv[optind++];
	return r;
}

static int take_verb(struct options *options, const struct verb **ret)
{
	*ret = find_verb(options->operands[0]);
	if (!*ret)
		return log_error(-EINVAL, "unknown verb '%s'", ESCAPED(options->operands[0]));
	options->operands++;
	options->n_operands--;
	return 0;
}

static int check_usage(const struct verb *verb, const struct options *options, unsigned given)
{
	if (options->n_operands < verb->min_operands)
		return log_error(-EINVAL, "%s needs %s", verb->name, verb->operands);
	if (options->n_operands > verb->max_operands)
		return log_error(-EINVAL, "'%s' is one operand too many for %s",
				 ESCAPED(options->operands[verb->max_operands]), verb->name);
	for (unsigned id = 0; id < N_OPTIONS; id++) {
		const struct option_row *row = &option_rows[id];
		unsigned bit = 1u << id, clashes = given & row->excludes;

		if (given & bit & ~verb->allowed)
			return log_error(-EINVAL, "%s does not take --%s", verb->name, row->name);
		if (verb->required & bit & ~given)
			return log_error(-EINVAL, "%s needs --%s %s", verb->name, row->name,
					 row->value);
		if (given & bit && row->no_operands && options->n_operands > 0 &&
		    !(verb->takes_command && id == OPTION_NAME))
			return log_error(-EINVAL, "give --%s or a %s, not both", row->name,
					 verb->takes_command ? "COMMAND" : "LIST");
		if (given & bit && row->needs & ~given)
			return log_error(-EINVAL, "--%s needs --%s", row->name,
					 option_rows[__builtin_ctz(row->needs)].name);
		if (given & bit && clashes)
			return log_error(-EINVAL, "give --%s or --%s, not both", row->name,
					 option_rows[__builtin_ctz(clashes)].name);
	}
	if (options->name && !named_is_valid(options->name))
		return -EINVAL;
	if (verb->takes_command && options->n_operands == 0 && (options->name || options->user))
		return log_error(-EINVAL, "with --%s, %s needs a COMMAND",
				 options->name ? "name" : "user", verb->name);
	if (options->image && options->n_operands == 0)
		return log_error(-EINVAL, "with --image, %s needs a LIST", verb->name);
	return 0;
}

static int usage_failure(const struct verb *verb)
{
	fprintf(stderr, "Try 'bootwarm %s%s--help'.\n", verb ? verb->name : "", verb ? " " : "");
	return VERB_BAD_USAGE;
}

static int run_verb(const struct verb *verb, const struct options *options)
{
	int (*function)(const struct options *options) = verb_run;
	char name[32];

	snprintf(name, sizeof(name), "verb_%s", verb->name);
	if (strcmp(verb->name, "run") != 0)
		function = module_find(name);
	return function ? function(options) : -ELIBACC;
}

static int run(int argc, char **argv)
{
	AUTO_FREE char **operands = calloc(argc + 1, sizeof(*operands));
	struct options options = { .operands = operands };
	const struct verb *verb = NULL;
	unsigned given = 0;

	if (!operands) {
		log_out_of_memory();
		return EXIT_FAILURE;
	}
	if (parse_words(argc, argv, &options, &given) < 0 ||
	    (options.n_operands > 0 && take_verb(&options, &verb) < 0))
		return usage_failure(NULL);

	if (options.version) {
		puts("bootwarm " VERSION);
	} else if (options.help && verb) {
		print_verb_help(verb);
	} else if (options.help) {
		print_help();
	} else if (!verb) {
		log_note("no verb is given");
		return usage_failure(NULL);
	} else if (check_usage(verb, &options, given) < 0) {
		return usage_failure(verb);
	} else {
		int r = run_verb(verb, &options);

		if (r == VERB_BAD_USAGE)
			return usage_failure(verb);
		return r < 0 ? EXIT_FAILURE : r == VERB_FOUND_STALE ? r : EXIT_SUCCESS;
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);
	bool failed_earlier = ferror(stdout);

	if (fflush(stdout) != 0)
		log_note("cannot write to standard output: %s", strerror(errno));
	else if (failed_earlier)
		log_note("cannot write to standard output: some of it is lost");
	else
		return status;
	return EXIT_FAILURE;
}
