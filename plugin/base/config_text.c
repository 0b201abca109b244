/* SPDX-License-Identifier: MIT */
#include "config_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bounds.h"

#define BLANKS " \t\n"

/* libconfig exits the process when an included file cannot be read, as a directory cannot. */
static const char *find_include(const char *text)
{
	while (*text) {
		text += strspn(text, " \t");
		if (strncmp(text, "@include", strlen("@include")) == 0)
			return text;
		text += strcspn(text, "\n");
		text += *text == '\n';
	}
	return NULL;
}

static const char *end_of_string(const char *text)
{
	for (text++; *text && *text != '"'; text++)
		text += text[0] == '\\' && text[1];
	return *text ? text : NULL;
}

static bool begins_comment(const char *text)
{
	return text[0] == '#' || (text[0] == '/' && (text[1] == '/' || text[1] == '*'));
}

/* The last character of the comment, string or character at @text; NULL if it is never closed. */
static const char *end_of_token(const char *text)
{
	const char *end;

	if (text[0] == '"')
		return end_of_string(text);
	if (!begins_comment(text))
		return text;
	if (text[0] == '#' || text[1] == '/')
		return strchrnul(text, '\n') - 1;
	end = strstr(text + 2, "*/");
	return end ? end + 1 : NULL;
}

/* libconfig takes the end of the file for the end of a comment or a string, without a word. */
static const char *find_unclosed(const char *text)
{
	for (const char *last; *text; text = last + 1) {
		last = end_of_token(text);
		if (!last)
			return text;
	}
	return NULL;
}

static unsigned int line_of(const char *text, const char *place)
{
	unsigned int line = 1;

	for (; text < place; text++)
		line += *text == '\n';
	return line;
}

static int read_clean(config_t *config, const char *text, unsigned int *line, struct error *cause)
{
	const char *place = find_include(text);

	if (place) {
		*line = line_of(text, place);
		return error_set(cause, "@include is not supported");
	}
	place = find_unclosed(text);
	/* Quotes pair up wrongly from the first mistake on, which libconfig's own error is nearer.
	 */
	if ((!place || *place == '"') && config_read_string(config, text) != CONFIG_TRUE) {
		*line = (unsigned int)config_error_line(config);
		return error_set(cause, "%s%s", config_error_text(config),
				 place ? "; a closing quote is missing here or above" : "");
	}
	if (!place)
		return 0;
	*line = line_of(text, place);
	return error_set(cause, "the %s that begins here is never closed",
			 *place == '"' ? "string" : "comment");
}

/* It runs to the end of its setting or line, unless another setting follows with no semicolon. */
static size_t bare_value_length(const char *text)
{
	const char *end = strchr("'/", *text) ? strchr(text + 1, *text) : NULL;
	size_t length = 0;

	/* Between single quotes or slashes, anything goes. */
	if (end && !memchr(text, '\n', (size_t)(end - text)))
		return (size_t)(end - text) + 1;
	while (!strchr(";,}])\"\n", text[length]) && !begins_comment(text + length))
		length++;
	if (memchr(text, '=', length))
		length = strcspn(text, BLANKS);
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	return length;
}

static char *put_in_quotes(char *out, const char *text, size_t length)
{
	size_t margin = length > 1 && text[0] == '\'' && text[length - 1] == '\'';

	*out++ = '"';
	for (size_t i = margin; i < length - margin; i++) {
		if (strchr("\"\\", text[i]))
			*out++ = '\\';
		*out++ = text[i];
	}
	*out++ = '"';
	return out;
}

/*
 * Puts quotes around each value that has none, and blanks a comma that ends a list. @out has room
 * for four times the text, and keeps its lines.
 */
static void loosen(char *out, const char *text)
{
	char previous = '\0', *comma = NULL;
	/* A bit for each open bracket, innermost lowest: whether it holds values and not settings.
	 */
	uint64_t in_list = 0;

	while (*text) {
		const char *last = end_of_token(text);
		size_t length = last ? (size_t)(last - text) + 1 : strlen(text);
		bool awaits_value = previous && (strchr("=:", previous) ||
						 (in_list & 1 && strchr("[(,", previous)));
		bool is_blank = strchr(BLANKS, *text) || begins_comment(text);
		size_t bare = !is_blank && awaits_value && !strchr("{[(", *text)
				      ? bare_value_length(text)
				      : 0;

		if (bare) {
			out = put_in_quotes(out, text, bare);
			previous = '"';
			text += bare;
			continue;
		}
		if (strchr("])", *text) && previous == ',')
			*comma = ' ';
		if (strchr("{[(", *text))
			in_list = in_list << 1 | (*text != '{');
		else if (strchr("}])", *text))
			in_list >>= 1;
		if (*text == ',')
			comma = out;
		if (!is_blank)
			previous = *text;
		out = mempcpy(out, text, length);
		text += length;
	}
	*out = '\0';
}

static char *make_clean(const char *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	char *clean;

	if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
		text += strlen(byte_order_mark);
	/* To libconfig 1.5, a comment on a last line that does not end is a syntax error. */
	clean = allocate(strlen(text) + 2);
	if (!clean)
		return NULL;
	text_format(clean, strlen(text) + 2, "%s\n", text);
	/* With carriage returns alone, a first comment would swallow the file. */
	for (char *at = clean; (at = strchr(at, '\r')); at++)
		*at = at[1] == '\n' ? ' ' : '\n';
	return clean;
}

/* It frees @text, which is NULL if memory ran out. */
static int read_and_free(config_t *config, char *text, unsigned int *line, struct error *cause)
{
	int status;

	*line = 1;
	status = text ? read_clean(config, text, line, cause) : error_set(cause, "out of memory");
	free(text);
	return status;
}

int config_text_read(config_t *config, const char *text, unsigned int *line, struct error *cause)
{
	return read_and_free(config, make_clean(text), line, cause);
}

int config_text_read_loosely(config_t *config, const char *text, unsigned int *line,
			     struct error *cause)
{
	char *clean = make_clean(text);
	char *loose = clean ? allocate(4 * strlen(clean) + 1) : NULL;

	if (loose)
		loosen(loose, clean);
	free(clean);
	return read_and_free(config, loose, line, cause);
}

static int read_file(const char *path, char *text, size_t limit, struct error *error)
{
	FILE *file = fopen(path, "re");
	size_t length;
	int status;

	if (!file)
		return error_set(error, "%s: %s", path, errno_text(-errno));
	length = fread(text, 1, limit + 1, file);
	status = ferror(file) ? -errno : 0;
	fclose(file);
	if (status)
		return error_set(error, "%s: %s", path, errno_text(status));
	if (length > limit)
		return error_set(error, "%s: larger than the limit of %zu bytes", path, limit);
	if (memchr(text, '\0', length))
		return error_set(error, "%s: holds NUL bytes; save it as UTF-8 text", path);
	text[length] = '\0';
	return 0;
}

char *config_file_read(const char *path, struct error *error)
{
	return config_file_read_up_to(path, MAX_CONFIG_BYTES, error);
}

char *config_file_read_up_to(const char *path, size_t limit, struct error *error)
{
	char *text = malloc(limit + 1);

	if (!text)
		error_set(error, "%s: out of memory", path);
	else if (read_file(path, text, limit, error) == 0)
		return text;
	free(text);
	return NULL;
}

void config_text_print_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		fprintf(out,
			*at < ' ' || *at > '~'	    ? "\\x%02x"
			: *at == '"' || *at == '\\' ? "\\%c"
						    : "%c",
			*at);
	fputc('"', out);
}
