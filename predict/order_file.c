/* Looks up a profile's functions in the symbols of their file. */
#include "predict/order_file.h"

#include <stdio.h>

#include "fsmap/checksum.h"
#include "predict/elf_functions.h"

/* These would end a section's name in objcopy's options. */
#define OBJCOPY_SYNTAX " '\"\\=,"

/* A linker splits at line ends, and takes '#' for a comment. A terminal must be safe too. */
static bool can_be_written(const char *name)
{
	return *name && *name != '#' && PRINTABLE(name) == name;
}

/*
 * mold takes no order, but keeps .text.hot together. gcc puts NAME.cold in .text.unlikely.NAME.
 * main() and the constructors are already together, in .text.startup.
 */
static void print_rename(FILE *stream, const char *name)
{
	const char *suffix = strrchr(name, '.');
	bool is_cold = suffix && strcmp(suffix, ".cold") == 0;

	if (!strpbrk(name, OBJCOPY_SYNTAX))
		fprintf(stream, "--rename-section .text.%s%.*s=.text.hot.%s\n",
			is_cold ? "unlikely." : "",
			(int)(is_cold ? suffix - name : (ptrdiff_t)strlen(name)), name, name);
}

/* Static functions may share a name, which the linker wants only once. */
static int print_names(FILE *stream, const struct functions *functions,
		       const struct profile_entry *entry, enum order_form form)
{
	AUTO(table_done) struct table printed = { 0 };

	for (size_t i = 0; i < entry->n_functions; i++) {
		size_t at = functions_search(functions, entry->functions[i].start);
		const char *name;

		if (at == functions->n_items ||
		    functions->items[at].bytes.start != entry->functions[i].start)
			return -ENOENT;
		name = functions->items[at].name;
		if (!can_be_written(name) || table_find(&printed, name, strlen(name)))
			continue;
		if (table_add_key(&printed, name, strlen(name)) < 0)
			return -ENOMEM;
		if (form == ORDER_FOR_MOLD)
			print_rename(stream, name);
		else
			fprintf(stream, "%s\n", name);
	}
	return 0;
}

int order_file_format(struct fsmap_reader *reader, const struct profile_entry *entry,
		      enum order_form form, char **ret, size_t *ret_bytes, struct fault *fault)
{
	AUTO(contents_done) struct contents contents = NO_CONTENTS;
	AUTO(functions_done) struct functions functions = { 0 };
	AUTO_FREE char *text = NULL;
	FILE *stream;
	int r = contents_open(reader, entry->path, &contents)
			?: contents_check_functions(&contents, entry);

	if (r == -ESTALE)
		return fault_set(fault, r,
				 "it has changed since they were recorded; record it again");
	if (r < 0)
		return fault_set(fault, r, "%s", fsmap_reader_cause(reader, r));
	r = functions_load(reader, entry->path, NULL, &functions, fault);
	if (r < 0)
		return r;
	stream = open_memstream(&text, ret_bytes);
	if (!stream)
		return fault_from_errno(fault, -ENOMEM);
	r = print_names(stream, &functions, entry, form);
	if (fclose(stream) != 0 || r == -ENOMEM)
		return fault_from_errno(fault, -ENOMEM);
	if (r < 0)
		return fault_set(fault, r,
				 "some have no symbol; is its debug file still installed?");
	*ret = TAKE_PTR(text);
	return 0;
}
