/* The table of options, in the order of the help, and the table of verbs. */
#include "base/text.h"
#include "cli/syntax.h"

#define FIELD(name) offsetof(struct options, name)

const struct option_row option_rows[] = {
	{ "output", FIELD(output), "FILE", .summary = "Write to FILE", .letter = 'o' },
	{ "name", FIELD(name), "NAME", .summary = "Work on your list called NAME",
	  .excludes = "--root --image --boot --hook LIST" },
	{ "user", FIELD(user), "USER", .summary = "Run COMMAND as USER, whose list it will be",
	  .excludes = "--boot" },
	{ "root", FIELD(root), "DIR", .summary = "Work on the system in DIR instead of /" },
	{ "image", FIELD(image), "FILE", .summary = "Map the file system or the whole disk in FILE",
	  .excludes = "--root" },
	{ "partition", FIELD(partition), "PART", .needs = "--image",
	  .summary = "The image's root, by number, name, label or UUID" },
	{ "embed", FIELD(embed), .needs = "--image",
	  .summary = "Also put the list into the image, where a boot finds it" },
	{ "unbound", FIELD(unbound), .needs = "--root",
	  .summary = "Take DIR for a source tree, even if it is a mount point" },
	{ "json", FIELD(json), .summary = "Print JSON" },
	{ "check", FIELD(check),
	  .summary = "Print one sentence; exit with 3 if something is wrong" },
	{ "sort", FIELD(sort), .summary = "Give a file for mksquashfs -sort, not the profile" },
	{ "sorted", FIELD(sorted), .excludes = "--embed",
	  .summary = "The image is packed by the file from 'export --sort'" },
	{ "no-rebuild", FIELD(no_rebuild), .summary = "Leave the initramfs for you to rebuild" },
	{ "boot", FIELD(boot), .summary = "Run as this verb's systemd unit does",
	  .excludes = "--root --image --json --hook LIST COMMAND" },
	{ "hook", FIELD(hook), .summary = "For updaters: run at low priority, and never fail",
	  .excludes = "--image --json LIST" },
	{ "exact", FIELD(exact), .summary = "Record only the pages that are really used" },
	{ "settle", FIELD(settle),
	  .summary = "Go on recording until the boot's reading dies down" },
	{ "wait", FIELD(wait), .summary = "Return when the list is saved" },
	{ "shutdown", FIELD(shutdown),
	  .summary = "As --wait, but only if this boot is being recorded" },
	{ "disk", FIELD(model.disk), "MODEL",
	  .summary = "Start from the model hdd (the default), emmc or ssd" },
	{ "transfer", FIELD(model.transfer), "RATE", .summary = "Megabytes read in a second" },
	{ "per-command", FIELD(model.per_command), "MS",
	  .summary = "The least time that a command takes" },
	{ "parallel", FIELD(model.parallel), "N", .summary = "Commands served at a time" },
	{ "rpm", FIELD(model.rpm), "N", .summary = "Turns a minute; 0 for flash" },
	{ "seek", FIELD(model.seek), "MS", .summary = "The shortest seek" },
	{ "stroke", FIELD(model.stroke), "MS",
	  .summary = "What a seek across 500 GB takes on top" },
	{ "look-ahead", FIELD(model.look_ahead), "KIB", .summary = "The disk's look-ahead buffer" },
	{ "read-ahead", FIELD(model.read_ahead), "KIB", .summary = "The kernel's read-ahead" },
	{ "probes", FIELD(model.probes), "N", .summary = "How often a boot probes the bare disk" },
	{ "help", FIELD(help), .summary = "Print this help", .letter = 'h' },
	{ "version", FIELD(version), .summary = "Print the version", .letter = 'V' },
	{ 0 },
};

const size_t n_option_rows = N_ELEMENTS(option_rows);

#define VERB(handler, ...) { .function = (handler), __VA_ARGS__ },
const struct verb verbs[] = {
#include "cli/verb_table.h"
	{ 0 },
};

bool option_is_in(const struct option_row *row, const char *set)
{
	for (struct text rest = text_of(set ?: ""); text_bytes(rest) > 0;) {
		struct text word = text_take_word(&rest, " ");

		if (text_skip(&word, "--") && text_is(word, row->name))
			return true;
	}
	return false;
}
