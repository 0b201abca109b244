/* SPDX-License-Identifier: MIT */
/* Opens the stub provider that it is given, and ends well if that works and has been wrapped. */
#include <dlfcn.h>
#include <err.h>

static int call(void *provider, const char *name)
{
	int (*function)(long first, long second, long third) = dlsym(provider, name);

	if (!function)
		errx(1, "%s", dlerror());
	return function(12, 12, 12);
}

int main(int count, char **words)
{
	void *provider = dlopen(words[count - 1], RTLD_NOW);

	if (!provider)
		errx(1, "%s", dlerror());
	if (call(provider, "stub_open") || call(provider, "stub_connect") ||
	    call(provider, "stub_post") || call(provider, "stub_fail"))
		errx(1, "a call has failed");
	if (call(provider, "stub_is_untouched") == 0)
		errx(1, "nothing was wrapped");
	return 0;
}
