/* SPDX-License-Identifier: MIT */
/*
 * ASan's shared runtime ends the program if any preload comes before it, since that might replace
 * malloc(). This one replaces nothing of libc. A program's own defaults still win.
 */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): ASan names it. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
