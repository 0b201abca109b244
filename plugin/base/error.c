/* SPDX-License-Identifier: MIT */
#include "base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	return -EINVAL;
}

const char *errno_text(int error)
{
	static _Thread_local char unknown[32];

	if (error == -EMPTY_FILE)
		return "the file is empty";
	return strerror_r(-error, unknown, sizeof(unknown));
}
