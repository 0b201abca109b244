/* SPDX-License-Identifier: MIT */
#include "names.h"
#include "support/check.h"

static const char *reduce(const char *name, size_t size, bool collides)
{
	static char out[FLAT_NAME_SIZE];

	name_reduce(out, size, name, collides);
	return out;
}

static void other_characters_become_underscores(void **state)
{
	(void)state;
	assert_string_equal(reduce("SwLinkUp,32", FLAT_NAME_SIZE, false), "SwLinkUp_32");
	assert_string_equal(reduce("a-b/c\n\xc3\xa9", FLAT_NAME_SIZE, false), "a_b_c___");
	assert_true(name_is_plain("VL15_dropped"));
	assert_false(name_is_plain("RNR sent"));
}

static void a_name_in_use_stays_and_a_plain_newcomer_goes_first(void **state)
{
	(void)state;
	assert_true(name_gives_way("a.b", false, "a b", NULL));
	assert_true(name_gives_way("a.b", false, "a_b", NULL));
	assert_false(name_gives_way("a_b", false, "a.b", NULL));
	assert_true(name_gives_way("a_b", true, "a_b", NULL));
	assert_true(name_gives_way("a_b", false, "a.b", "a_b"));
	assert_false(name_gives_way("a_b", false, "a.b", "a_b_01234567"));
	assert_false(name_gives_way("a.b", false, "a.bc", "a_bc"));
}

static void a_value_that_looks_like_a_blank_stays_text(void **state)
{
	const char *const keys[] = { "a", "ab", NULL }, *const values[] = { "{ab}", "2" };
	char out[16];

	(void)state;
	template_fill(out, sizeof(out), "{ab}_{a}_{c}", keys, values);
	assert_string_equal(out, "2_{ab}_{c}");
	template_fill(out, 5, "{ab}_{a}_{c}", keys, values);
	assert_string_equal(out, "2_{a");
}

/* The hashes are FNV-1a's published test values. */
static void a_name_that_collides_overflows_or_is_empty_gets_its_hash(void **state)
{
	(void)state;
	assert_string_equal(reduce("foobar", FLAT_NAME_SIZE, true), "foobar_bf9cf968");
	assert_string_equal(reduce("foobar", 12, true), "fo_bf9cf968");
	assert_string_equal(reduce("", FLAT_NAME_SIZE, false), "_811c9dc5");
	assert_string_equal(reduce("chongo was here!\n", 18, false), "chongo_was_here__");
	assert_string_equal(reduce("chongo was here!\n", 17, false), "chongo__d49930d5");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_characters_become_underscores),
		cmocka_unit_test(a_name_in_use_stays_and_a_plain_newcomer_goes_first),
		cmocka_unit_test(a_value_that_looks_like_a_blank_stays_text),
		cmocka_unit_test(a_name_that_collides_overflows_or_is_empty_gets_its_hash),
	};

	return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
