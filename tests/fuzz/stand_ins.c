/* SPDX-License-Identifier: MIT */
/* What the linker puts in place of the parts that are slow, or are not ours to fuzz. */
#include <regex.h>
#include <string.h>

#include "catalog.h"

struct catalog *__real_catalog_new(struct error *error);
struct catalog *__wrap_catalog_new(struct error *error);
void __wrap_catalog_free(struct catalog *catalog);
int __real_regcomp(regex_t *regex, const char *pattern, int flags);
int __wrap_regcomp(regex_t *regex, const char *pattern, int flags);

/* One catalog serves every run: parsing it would take nearly all the time. */
struct catalog *__wrap_catalog_new(struct error *error)
{
	static struct catalog *shared;

	if (!shared)
		shared = __real_catalog_new(error);
	return shared;
}

void __wrap_catalog_free(struct catalog *catalog)
{
	(void)catalog;
}

/* Twenty characters of nested repetition take glibc gigabytes. Expressions are the operator's own.
 */
int __wrap_regcomp(regex_t *regex, const char *pattern, int flags)
{
	return __real_regcomp(
		regex, strpbrk(pattern, "{+\\") || strlen(pattern) > 32 ? "a" : pattern, flags);
}

const char *__lsan_default_suppressions(void);

/* libconfig 1.5 loses the string that it was scanning when it meets a syntax error. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libconfig.so\n";
}
