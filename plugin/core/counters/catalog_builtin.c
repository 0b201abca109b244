/* SPDX-License-Identifier: MIT */
/* conf/counters.cfg as a string, so that the binaries need no file. */

__asm__(".pushsection .rodata\n"
	".global catalog_builtin_text\n"
	".hidden catalog_builtin_text\n"
	"catalog_builtin_text:\n"
	".incbin \"conf/counters.cfg\"\n"
	".byte 0\n"
	".popsection\n");
