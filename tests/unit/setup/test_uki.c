/* Tests reading unified kernel images, and deciding whether a new one may replace the old. */
#include "tests/unit/unit.h"

#include "setup/uki.h"

#define PE_AT 64
#define OPTIONAL_AT (PE_AT + 24)
#define OPTIONAL_BYTES 152
#define TABLE_AT (OPTIONAL_AT + OPTIONAL_BYTES)
#define BODY_AT 512

struct image {
	char bytes[1024];
	size_t n_bytes, n_sections;
};

static void put_number(struct image *image, size_t at, uint32_t number, size_t n_bytes)
{
	for (size_t i = 0; i < n_bytes; i++)
		image->bytes[at + i] = (char)(number >> 8 * i);
}

static void add_section(struct image *image, const char *name, const char *contents)
{
	size_t header = TABLE_AT + 40 * image->n_sections++;

	stpncpy(image->bytes + header, name, 8);
	put_number(image, header + 8, strlen(contents), 4);
	put_number(image, header + 16, strlen(contents) + 3, 4); /* stored with padding */
	put_number(image, header + 20, image->n_bytes, 4);
	put_number(image, PE_AT + 6, image->n_sections, 2);
	image->n_bytes = stpcpy(image->bytes + image->n_bytes, contents) - image->bytes;
}

static struct image make_uki(const char *options)
{
	struct image image = { .bytes = "MZ", .n_bytes = BODY_AT };

	put_number(&image, 0x3c, PE_AT, 4);
	put_number(&image, PE_AT, 0x4550, 4);
	put_number(&image, PE_AT + 20, OPTIONAL_BYTES, 2);
	add_section(&image, ".cmdline", options);
	add_section(&image, ".linux", "kernel");
	return image;
}

static void sign(struct image *image, bool is_64_bit)
{
	size_t count_at = OPTIONAL_AT + (is_64_bit ? 108 : 92);

	put_number(image, OPTIONAL_AT, is_64_bit ? 0x20b : 0x10b, 2);
	put_number(image, count_at, 5, 4);
	put_number(image, count_at + 36, BODY_AT, 4);
	put_number(image, count_at + 40, 4, 4);
}

static struct text bytes_of(const struct image *image)
{
	return (struct text){ image->bytes, image->bytes + image->n_bytes };
}

/* An empty refusal means that the new image is accepted. */
static void assert_refusal(struct image old, struct image new, const char *refusal)
{
	struct fault fault = { "" };
	int r = uki_check_replacement(bytes_of(&old), bytes_of(&new), &fault);

	assert_string_equal(fault.text, refusal);
	assert_int_equal(r < 0, *refusal != '\0');
}

static void sections_are_found_by_their_whole_name(void **state UNUSED)
{
	struct image image = make_uki("quiet");

	assert_true(text_is(uki_section(bytes_of(&image), ".cmdline"), "quiet"));
	assert_true(text_is(uki_section(bytes_of(&image), ".linux"), "kernel"));
	assert_int_equal(text_bytes(uki_section(bytes_of(&image), ".lin")), 0);
}

static void a_truncated_image_is_no_uki(void **state UNUSED)
{
	struct image image = make_uki("quiet");

	assert_true(is_uki(bytes_of(&image)));
	while (image.n_bytes-- > 0)
		assert_refusal(make_uki("quiet"), image, "would not be a unified kernel image");
}

static void a_signature_may_be_gained_but_not_lost(void **state UNUSED)
{
	for (int is_64_bit = 0; is_64_bit < 2; is_64_bit++) {
		struct image plain = make_uki("quiet"), with_signature = plain;

		sign(&with_signature, is_64_bit);
		assert_refusal(plain, with_signature, "");
		assert_refusal(with_signature, with_signature, "");
		assert_refusal(with_signature, plain, "would lose its signature");
	}
}

static void only_vital_sections_must_stay(void **state UNUSED)
{
	struct image old = make_uki("");

	add_section(&old, ".splash", "picture");
	assert_refusal(old, make_uki(""), "");
	add_section(&old, ".dtbauto", "tree");
	assert_refusal(old, make_uki(""), "would lose its section .dtbauto");
}

static void options_may_only_change_their_order(void **state UNUSED)
{
	assert_refusal(make_uki(" ro  root=/dev/a\n"), make_uki("root=/dev/a\tro"), "");
	assert_refusal(make_uki("root=/dev/a"), make_uki("root=/dev/ab"),
		       "would lose the kernel option root=/dev/a");
	assert_refusal(make_uki("ro"), make_uki("ro single"),
		       "would gain the kernel option single");
}

static void a_quoted_value_is_part_of_its_option(void **state UNUSED)
{
	assert_refusal(make_uki("a=\"x y\" b=\"z w\""), make_uki("a=\"x w\" b=\"z y\""),
		       "would lose the kernel option a=\"x y\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sections_are_found_by_their_whole_name),
		cmocka_unit_test(a_truncated_image_is_no_uki),
		cmocka_unit_test(a_signature_may_be_gained_but_not_lost),
		cmocka_unit_test(only_vital_sections_must_stay),
		cmocka_unit_test(options_may_only_change_their_order),
		cmocka_unit_test(a_quoted_value_is_part_of_its_option),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
