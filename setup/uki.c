/* Reads the PE headers of a unified kernel image, and compares a new image with the old. */
#include "setup/uki.h"

#include "base/key_value.h"

/* From the PE format's specification. Each offset counts from the start of its own header. */
#define DOS_PE_OFFSET 0x3c
#define PE_SIGNATURE 0x4550
#define PE_N_SECTIONS 6
#define PE_OPTIONAL_BYTES 20
#define PE_HEADER_BYTES 24
#define OPTIONAL_MAGIC_64_BIT 0x20b
#define OPTIONAL_N_DIRECTORIES_32_BIT 92
#define OPTIONAL_N_DIRECTORIES_64_BIT 108
#define CERTIFICATE_DIRECTORY 4
#define DIRECTORY_BYTES 8
#define SECTION_NAME_BYTES 8
#define SECTION_USED_BYTES 8
#define SECTION_STORED_BYTES 16
#define SECTION_OFFSET 20
#define SECTION_HEADER_BYTES 40

static struct text part_of(struct text file, uint64_t offset, uint64_t n_bytes)
{
	if (offset + n_bytes > text_bytes(file))
		return (struct text){ file.at, file.at };
	return (struct text){ file.at + offset, file.at + offset + n_bytes };
}

/* Reads a little-endian number. Returns 0 past the end of the file. */
static uint64_t number_at(struct text file, uint64_t offset, size_t n_bytes)
{
	struct text bytes = part_of(file, offset, n_bytes);
	uint64_t number = 0;

	for (; bytes.end > bytes.at; bytes.end--)
		number = number << 8 | (uint8_t)bytes.end[-1];
	return number;
}

/* Returns the header's offset, or 0 if this is not a PE file. */
static uint64_t find_pe_header(struct text file)
{
	uint64_t offset = number_at(file, DOS_PE_OFFSET, 4);

	if (!text_is(part_of(file, 0, 2), "MZ") || number_at(file, offset, 4) != PE_SIGNATURE)
		return 0;
	return offset;
}

static struct text until_nul(struct text text)
{
	return (struct text){ text.at, text.at + strnlen(text.at, text_bytes(text)) };
}

struct text uki_section(struct text file, const char *name)
{
	uint64_t pe = find_pe_header(file);
	uint64_t n_sections = pe ? number_at(file, pe + PE_N_SECTIONS, 2) : 0;
	uint64_t at = pe + PE_HEADER_BYTES + number_at(file, pe + PE_OPTIONAL_BYTES, 2);

	for (; n_sections > 0 && at + SECTION_HEADER_BYTES <= text_bytes(file);
	     n_sections--, at += SECTION_HEADER_BYTES)
		if (text_is(until_nul(part_of(file, at, SECTION_NAME_BYTES)), name))
			return part_of(file, number_at(file, at + SECTION_OFFSET, 4),
				       MIN(number_at(file, at + SECTION_USED_BYTES, 4),
					   number_at(file, at + SECTION_STORED_BYTES, 4)));
	return part_of(file, 0, 0);
}

static bool has_section(struct text file, const char *name)
{
	return text_bytes(uki_section(file, name)) > 0;
}

bool is_uki(struct text file)
{
	return has_section(file, ".linux");
}

static bool is_signed(struct text file)
{
	uint64_t optional = find_pe_header(file) + PE_HEADER_BYTES;
	uint64_t count_at = optional + (number_at(file, optional, 2) == OPTIONAL_MAGIC_64_BIT
						? OPTIONAL_N_DIRECTORIES_64_BIT
						: OPTIONAL_N_DIRECTORIES_32_BIT);
	uint64_t at = count_at + 4 + (uint64_t)CERTIFICATE_DIRECTORY * DIRECTORY_BYTES;

	return number_at(file, count_at, 4) > CERTIFICATE_DIRECTORY &&
	       text_bytes(part_of(file, number_at(file, at, 4), number_at(file, at + 4, 4))) > 0;
}

static bool has_option(struct text options, struct text wanted)
{
	for (struct key_value option; kernel_option_next(&options, &option);)
		if (text_bytes(option.whole) == text_bytes(wanted) &&
		    memcmp(option.whole.at, wanted.at, text_bytes(wanted)) == 0)
			return true;
	return false;
}

static int check_options_are_among(struct text options, struct text others, const char *change,
				   struct fault *fault)
{
	for (struct key_value option; kernel_option_next(&options, &option);)
		if (!has_option(others, option.whole))
			return fault_set(fault, -EINVAL, "would %s the kernel option %.*s", change,
					 (int)text_bytes(option.whole), option.whole.at);
	return 0;
}

int uki_check_replacement(struct text old, struct text new, struct fault *fault)
{
	/* The TPM signature that unlocks a disk, device trees, and extra boot entries. */
	static const char *const vital_sections[] = { ".pcrsig", ".dtb", ".dtbauto", ".profile" };
	struct text old_options = until_nul(uki_section(old, ".cmdline"));
	struct text new_options = until_nul(uki_section(new, ".cmdline"));

	if (!is_uki(new))
		return fault_set(fault, -ENOEXEC, "would not be a unified kernel image");
	if (is_signed(old) && !is_signed(new))
		return fault_set(fault, -ENOKEY, "would lose its signature");
	for (size_t i = 0; i < N_ELEMENTS(vital_sections); i++)
		if (has_section(old, vital_sections[i]) && !has_section(new, vital_sections[i]))
			return fault_set(fault, -ENODATA, "would lose its section %s",
					 vital_sections[i]);
	/* By default the tools copy this boot's kernel options, even one-off ones. */
	return check_options_are_among(old_options, new_options, "lose", fault)
		       ?: check_options_are_among(new_options, old_options, "gain", fault);
}
