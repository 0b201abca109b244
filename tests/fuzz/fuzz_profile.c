/* SPDX-License-Identifier: MIT */
#include "fuzz.h"
#include "profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct profile profile;
	struct error error;
	struct catalog *catalog = catalog_new(&error);

	if (profile_parse(&profile, text, "fuzz", catalog, &error) == 0) {
		if (profile_limit(&profile, "link_downed", ROLE_FAULT).window_ms <= 0)
			abort();
	} else if (!strstr(error.text, "fuzz, line ")) {
		abort();
	}
	profile_release(&profile);
	catalog_free(catalog);
	free(text);
	return 0;
}
