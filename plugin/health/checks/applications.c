/* SPDX-License-Identifier: MIT */
/* Applications' failed work requests. How many of them fail a node is for counter_rose to say. */
#include "../checks.h"

void check_application_errors(struct examination *exam, const struct notice *notice)
{
	struct finding *finding;

	if (!notice->cause)
		return;
	finding = find(exam, HEALTH_OK, NULL, "%s", notice->text);
	finding->is_detail = false;
	text_copy(finding->meaning, sizeof(finding->meaning), notice->cause->meaning);
	advise(finding, "%s", notice->cause->fix);
}
