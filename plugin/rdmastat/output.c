/* SPDX-License-Identifier: MIT */
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"
#include "terminal.h"

/* node_exporter runs as another user, and any user can read the same counters in sysfs. */
#define FILE_MODE 0644

/* open_memstream() would drop what it has no room for, and leave no error on the stream. */
static ssize_t append(void *cookie, const char *bytes, size_t size)
{
	struct output *output = cookie;
	char *text = array_reserve(output->text, &output->capacity, output->size + size + 1, 1);

	if (!text)
		return 0;
	output->text = text;
	memcpy(text + output->size, bytes, size);
	output->size += size;
	text[output->size] = '\0';
	return (ssize_t)size;
}

int output_open(struct output *output)
{
	*output = (struct output){ 0 };
	output->stream = fopencookie(output, "w", (cookie_io_functions_t){ .write = append });
	if (output->stream)
		return 0;
	complain("out of memory");
	return -ENOMEM;
}

const char *output_text(struct output *output)
{
	if (fflush(output->stream) || ferror(output->stream))
		return NULL;
	return output->text ? output->text : "";
}

void output_hide_bars(struct output *output)
{
	fflush(output->stream);
	for (char *bar = output->text; bar && (bar = strchr(bar, '|'));)
		*bar = '?';
}

void output_discard(struct output *output)
{
	fclose(output->stream);
	free(output->text);
}

static int write_all(int descriptor, const char *text, size_t size)
{
	while (size) {
		ssize_t written = process_is_ending() ? 0 : write(descriptor, text, size);

		if (written <= 0)
			return written ? -errno : -EINTR;
		text += written;
		size -= (size_t)written;
	}
	return 0;
}

static int replace_file(const char *path, const char *text, size_t size)
{
	char temporary[PATH_MAX];
	int descriptor, status;

	/* The ending keeps it out of *.prom. */
	if (!text_format(temporary, sizeof(temporary), "%s.XXXXXX", path))
		return -ENAMETOOLONG;
	descriptor = mkostemp(temporary, O_CLOEXEC);
	if (descriptor < 0)
		return -errno;
	status = fchmod(descriptor, FILE_MODE) ? -errno : write_all(descriptor, text, size);
	if (close(descriptor) && status == 0)
		status = -errno;
	if (status == 0 && rename(temporary, path))
		status = -errno;
	if (status)
		unlink(temporary);
	return status;
}

int output_finish(struct output *output, const char *path)
{
	const char *cause = NULL;
	struct stat existing;
	int status;

	if (!output_text(output) || allocation_failures()) {
		status = -ENOMEM;
	} else if (!path) {
		status = write_all(STDOUT_FILENO, output->text, output->size);
	} else if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
		/* Root would replace /dev/null, or the link /dev/stdout. */
		status = -EINVAL;
		cause = "it is not a regular file";
	} else {
		status = replace_file(path, output->text, output->size);
	}
	output_discard(output);
	if (status == -EPIPE)
		process_note_closed_pipe();
	if (status && !process_is_ending())
		complain("cannot write to %s: %s", path ? path : "standard output",
			 cause ? cause : errno_text(status));
	return status;
}

int output_reserve_standard_streams(void)
{
	for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
		/* Read-only, so that writing stays an error. */
		if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) {
			int status = -errno;

			complain("cannot open /dev/null: %s", errno_text(status));
			return status;
		}
	}
	return 0;
}
