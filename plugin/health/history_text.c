/* SPDX-License-Identifier: MIT */
/* A history in libconfig's syntax. Its first line gives the format, whatever later ones look like.
 */
#include "history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config_text.h"
#include "counter_history.h"

#define FORMAT_KEY "doctor_state_format"
/* No clock gets this far, and sums of a few such times cannot overflow. */
#define MAX_TIME_MS (INT64_C(1) << 56)

enum field_type {
	FIELD_TEXT,
	FIELD_FLAG,
	FIELD_TIME,
	/* From NOT_KNOWN up. */
	FIELD_NUMBER,
};

struct field {
	const char *key;
	enum field_type type;
	size_t offset;
	size_t size;
};

#define FIELD(owner, key, type, member)                                                           \
	{                                                                                         \
		key, type, offsetof(struct owner, member), sizeof(((struct owner *)NULL)->member) \
	}

/* Each table ends with a row that has no key. */
static const struct field history_fields[] = {
	FIELD(history, "clock_ms", FIELD_TIME, now_ms),
	FIELD(history, "boot_id", FIELD_TEXT, now.boot_id),
	FIELD(history, "uptime_ms", FIELD_TIME, now.uptime_ms),
	FIELD(history, "wall_ms", FIELD_TIME, now.wall_ms),
	{ 0 },
};

static const struct field port_fields[] = {
	FIELD(port_history, "device", FIELD_TEXT, device.kernel),
	FIELD(port_history, "shown_as", FIELD_TEXT, device.shown),
	FIELD(port_history, "port", FIELD_NUMBER, number),
	FIELD(port_history, "function", FIELD_TEXT, adapter.function),
	FIELD(port_history, "pci_address", FIELD_TEXT, adapter.pci_address),
	FIELD(port_history, "guid", FIELD_TEXT, adapter.guid),
	FIELD(port_history, "board", FIELD_TEXT, adapter.board),
	FIELD(port_history, "firmware", FIELD_TEXT, adapter.firmware),
	FIELD(port_history, "inode", FIELD_NUMBER, adapter.inode),
	FIELD(port_history, "rate", FIELD_NUMBER, bits_per_second),
	FIELD(port_history, "best_rate", FIELD_NUMBER, best_rate),
	FIELD(port_history, "best_lanes", FIELD_NUMBER, best_lanes),
	FIELD(port_history, "seen_ms", FIELD_TIME, seen_ms),
	FIELD(port_history, "was_used", FIELD_FLAG, was_used),
	FIELD(port_history, "is_transient", FIELD_FLAG, is_transient),
	{ 0 },
};

/* A port has each of these two only if it has their first key, which earlier releases lack. */
static const struct field peer_fields[] = {
	FIELD(port_history, "peer_guid", FIELD_TEXT, peer_guid),
	FIELD(port_history, "peer_node", FIELD_TEXT, peer_node),
	FIELD(port_history, "peer_port", FIELD_NUMBER, peer_port),
	{ 0 },
};

static const struct field refusal_fields[] = {
	FIELD(port_history, "refused_ms", FIELD_TIME, refused_ms),
	{ 0 },
};

static const struct field counter_fields[] = {
	FIELD(counter_history, "name", FIELD_TEXT, name),
	FIELD(counter_history, "value", FIELD_NUMBER, narrow.value),
	FIELD(counter_history, "low", FIELD_NUMBER, narrow.low_readings),
	FIELD(counter_history, "high", FIELD_FLAG, narrow.may_be_high),
	FIELD(counter_history, "wide_value", FIELD_NUMBER, wide.value),
	FIELD(counter_history, "wide_low", FIELD_NUMBER, wide.low_readings),
	FIELD(counter_history, "wide_high", FIELD_FLAG, wide.may_be_high),
	FIELD(counter_history, "origin", FIELD_NUMBER, origin),
	FIELD(counter_history, "read_ms", FIELD_TIME, read_ms),
	FIELD(counter_history, "watched_from_ms", FIELD_TIME, watched_from_ms),
	{ 0 },
};

static const struct field rise_fields[] = {
	FIELD(rise, "count", FIELD_NUMBER, count),
	FIELD(rise, "from_ms", FIELD_TIME, from_ms),
	FIELD(rise, "to_ms", FIELD_TIME, to_ms),
	{ 0 },
};

static void print_fields(FILE *out, const struct field *field, const void *owner)
{
	for (; field->key; field++) {
		const void *value = (const char *)owner + field->offset;

		fprintf(out, "%s = ", field->key);
		if (field->type == FIELD_TEXT)
			config_text_print_string(out, value);
		else if (field->type == FIELD_FLAG)
			fputs(*(const bool *)value ? "true" : "false", out);
		else
			fprintf(out, "%lldL", (long long)*(const int64_t *)value);
		fputs("; ", out);
	}
}

static void print_counter(FILE *out, const struct counter_history *counter)
{
	print_fields(out, counter_fields, counter);
	fputs("rises = (", out);
	for (size_t i = 0; i < counter->rise_count; i++) {
		fputs(i ? ",\n      { " : "\n      { ", out);
		print_fields(out, rise_fields, &counter->rises[i]);
		fputs("}", out);
	}
	fputs(" ); }", out);
}

int history_print(const struct history *history, FILE *out)
{
	fprintf(out, FORMAT_KEY " = %d;\n", HISTORY_FORMAT);
	print_fields(out, history_fields, history);
	fputs("\nports = (", out);
	for (size_t i = 0; i < history->count; i++) {
		const struct port_history *port = &history->ports[i];

		fputs(i ? ",\n  { " : "\n  { ", out);
		print_fields(out, port_fields, port);
		if (port->peer_guid[0])
			print_fields(out, peer_fields, port);
		if (port->refused_ms)
			print_fields(out, refusal_fields, port);
		fputs("counters = (", out);
		for (size_t n = 0; n < port->count; n++) {
			fputs(n ? ",\n    { " : "\n    { ", out);
			print_counter(out, &port->counters[n]);
		}
		fputs(" ); }", out);
	}
	fputs("\n);\n", out);
	return fflush(out) || ferror(out) ? -errno : 0;
}

static bool read_field(const config_setting_t *group, const struct field *field, void *value)
{
	long long number;
	const char *text;
	int flag;

	if (field->type == FIELD_TEXT)
		return config_setting_lookup_string(group, field->key, &text) &&
		       text_copy(value, field->size, text);
	if (field->type == FIELD_FLAG && config_setting_lookup_bool(group, field->key, &flag)) {
		*(bool *)value = flag;
		return true;
	}
	if (field->type == FIELD_FLAG || !config_setting_lookup_int64(group, field->key, &number))
		return false;
	*(int64_t *)value = number;
	return field->type == FIELD_TIME ? number >= 0 && number < MAX_TIME_MS
					 : number >= NOT_KNOWN;
}

static int refuse(const config_setting_t *group, const char *key, struct error *error)
{
	return error_set(error, "line %u has no valid %s",
			 MAX_OF(config_setting_source_line(group), 1), key);
}

static int read_fields(const config_setting_t *group, const struct field *field, void *owner,
		       struct error *error)
{
	for (; field->key; field++)
		if (!read_field(group, field, (char *)owner + field->offset))
			return refuse(group, field->key, error);
	return 0;
}

static int read_optional_fields(const config_setting_t *group, const struct field *field,
				void *owner, struct error *error)
{
	return config_setting_get_member(group, field->key)
		       ? read_fields(group, field, owner, error)
		       : 0;
}

static int
read_list(const config_setting_t *group, const char *key, void *owner, struct error *error,
	  int (*read_item)(const config_setting_t *item, void *owner, struct error *error))
{
	const config_setting_t *list = config_setting_get_member(group, key);
	int status = list && config_setting_is_list(list) ? 0 : refuse(group, key, error);

	for (int i = 0; status == 0 && i < config_setting_length(list); i++)
		status = read_item(config_setting_get_elem(list, (unsigned int)i), owner, error);
	return status;
}

static int read_rise(const config_setting_t *item, void *owner, struct error *error)
{
	struct counter_history *counter = owner;
	struct rise rise = { 0 };

	if (read_fields(item, rise_fields, &rise, error))
		return -EINVAL;
	if (counter->rise_count == MAX_RISES || rise.count < 1 || rise.from_ms > rise.to_ms ||
	    rise.to_ms > counter->read_ms)
		return refuse(item, "rise", error);
	counter->rises[counter->rise_count++] = rise;
	return 0;
}

static int read_counter(const config_setting_t *item, void *owner, struct error *error)
{
	struct port_history *port = owner;
	struct counter_history *counter = counter_history_add(port, "");

	if (!counter)
		return port->count == MAX_COUNTERS_PER_SET ? refuse(item, "counter", error)
							   : -ENOMEM;
	if (read_fields(item, counter_fields, counter, error))
		return -EINVAL;
	/* A reading from the future would keep every later one out. */
	if (counter->read_ms > port->seen_ms)
		return refuse(item, "read_ms", error);
	return read_list(item, "rises", counter, error, read_rise);
}

static int read_port(const config_setting_t *item, void *owner, struct error *error)
{
	struct history *history = owner;
	struct port_history *port = array_reserve(history->ports, &history->capacity,
						  history->count + 1, sizeof(*port));

	if (!port)
		return -ENOMEM;
	history->ports = port;
	port += history->count++;
	*port = (struct port_history){ 0 };
	if (read_fields(item, port_fields, port, error) ||
	    read_optional_fields(item, peer_fields, port, error) ||
	    read_optional_fields(item, refusal_fields, port, error))
		return -EINVAL;
	if (port->refused_ms > history->now_ms)
		return refuse(item, "refused_ms", error);
	if (port->seen_ms > history->now_ms)
		return refuse(item, "seen_ms", error);
	return read_list(item, "counters", port, error, read_counter);
}

static long format_of(const char *text)
{
	static const char start[] = FORMAT_KEY " = ";

	return strncmp(text, start, strlen(start)) == 0 ? strtol(text + strlen(start), NULL, 10)
							: 0;
}

static int read_history(struct history *history, const config_setting_t *root, struct error *error)
{
	if (read_fields(root, history_fields, history, error))
		return -EINVAL;
	return read_list(root, "ports", history, error, read_port);
}

/* Damage leaves a part of a state, bytes that are no text, or at most one line that means nothing.
 */
static bool is_another_kind_of_file(const char *text)
{
	const char *first_end = strchr(text, '\n');

	if (strncmp(text, FORMAT_KEY, MIN_OF(strlen(text), strlen(FORMAT_KEY))) == 0 ||
	    strstr(text, "seen_ms = "))
		return false;
	for (const char *at = text; *at;) {
		uint32_t code;
		size_t length = text_decode(at, &code);

		if (!length || (character_is_control(code) && !strchr("\t\r\n", *at)))
			return false;
		at += length;
	}
	return strchr(text, '=') || (first_end && first_end[1]);
}

int history_parse(struct history *history, const char *text, struct error *error)
{
	long format = format_of(text);
	struct error cause;
	unsigned int line;
	config_t config;
	int status;

	*history = (struct history){ 0 };
	if (format > HISTORY_FORMAT) {
		error_set(error, "it has format %ld, of a later release; this one reads %d", format,
			  HISTORY_FORMAT);
		return -ERANGE;
	}
	if (is_another_kind_of_file(text)) {
		error_set(error, "it is another kind of file; delete it if it is a damaged state");
		return -ENOMSG;
	}
	if (format != HISTORY_FORMAT)
		return error_set(error, "its first line does not give its format");
	config_init(&config);
	if (config_text_read(&config, text, &line, &cause))
		status = error_set(error, "line %u: %.700s", line, cause.text);
	else
		status = read_history(history, config_root_setting(&config), error);
	config_destroy(&config);
	if (status == -ENOMEM)
		error_set(error, "out of memory");
	if (status)
		history_release(history);
	return status;
}
