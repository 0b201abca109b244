/* SPDX-License-Identifier: MIT */
/* Reads that fail, and groups that cannot be read: tried less often, and told of once. */
#include "reader.h"

/* Tries end up 2^6 cycles apart. */
#define MAX_FAILURES_COUNTED 7

bool fault_allows_try(struct fault *fault)
{
	if (fault->pause == 0)
		return true;
	fault->pause--;
	return false;
}

void fault_back_off(struct fault *fault)
{
	if (fault->failures < MAX_FAILURES_COUNTED)
		fault->failures++;
	/* The next cycle is tried at once: 0, 1, 3, 7 and so on are skipped. */
	fault->pause = (uint8_t)((1U << (fault->failures - 1)) - 1);
}

void fault_raise(struct fault *fault, struct visit *visit, const char *format, ...)
{
	if (fault->failures == 0) {
		char text[MESSAGE_SIZE];
		va_list arguments;

		va_start(arguments, format);
		message_format(text, sizeof(text), format, arguments);
		va_end(arguments);
		visit_log(visit, SEVERITY_WARNING, "%s", text);
	}
	visit->reader->reading.errors++;
	fault_back_off(fault);
}

void fault_clear(struct fault *fault, struct visit *visit, const char *format, ...)
{
	char what[MESSAGE_SIZE];
	va_list arguments;

	if (fault->failures == 0)
		return;
	*fault = (struct fault){ 0 };
	va_start(arguments, format);
	message_format(what, sizeof(what), format, arguments);
	va_end(arguments);
	visit_log(visit, SEVERITY_OKAY, "%s works again", what);
}

bool prerequisite_update(struct prerequisite *prerequisite, struct visit *visit,
			 const char *missing)
{
	bool worth_saying = missing != prerequisite->missing &&
			    visit->context->options->groups_named & GROUP_BIT(visit->group);

	if (worth_saying && missing)
		visit_log(visit, SEVERITY_WARNING, "%s cannot be collected: %s",
			  visit_group(visit)->name, missing);
	else if (worth_saying)
		visit_log(visit, SEVERITY_OKAY, "%s can be collected now",
			  visit_group(visit)->name);
	if (missing != prerequisite->missing)
		atomic_store(&visit->context->missing[visit->group], missing);
	prerequisite->missing = missing;
	return !missing;
}

/* Returns whether it is new. */
static bool note_lack(_Atomic(const char *) lacks[MAX_LACKS], const char *missing)
{
	for (size_t i = 0; i < MAX_LACKS; i++) {
		const char *noted = NULL;

		if (atomic_compare_exchange_strong(&lacks[i], &noted, missing))
			return true;
		if (noted == missing)
			break;
	}
	return false;
}

void visit_lacks(struct visit *visit, const char *missing)
{
	const char *none = NULL;

	atomic_compare_exchange_strong(&visit->context->missing[visit->group], &none, missing);
	if (note_lack(visit->context->lacks[visit->group], missing) &&
	    visit->context->options->groups_named & GROUP_BIT(visit->group))
		visit_log(visit, SEVERITY_WARNING, "%s cannot be collected: %s",
			  visit_group(visit)->name, missing);
}
