/* SPDX-License-Identifier: MIT */
#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

#define DEFAULT_TIMEOUT_NS (3 * NS_PER_SECOND)
#define MIN_INTERVAL_SECONDS 0.01
/* The core calls no device stuck sooner. */
#define MIN_TIMEOUT_SECONDS 1
#define MAX_SECONDS 86400
#define HELP_COLUMN 32
/* What getopt_long() returns for an operand, and for the first flag that has no letter. */
#define OPERAND 1
#define ON_STDIN 256
#define FIRST_OPTION 257

static const struct {
	int code;
	bool only_for_reports;
	const char *name;
	const char *value;
	const char *help;
} own_flags[] = {
	{ 'm', true, "moved", NULL, "Also list every counter that moved." },
	{ 'a', true, "all", NULL, "Also list every series, moved or not." },
	{ 'f', true, "format", "FORMAT", "table, json, influx or prometheus." },
	{ 'o', true, "output", "FILE", "Replace FILE atomically with each report." },
	{ ON_STDIN, true, "on-stdin", NULL, "Report once for each line of input." },
	{ 't', false, "timeout", "SECONDS", "Call a device stuck after this long (3)." },
	{ 'h', false, "help", NULL, "Show this text." },
	{ 'V', false, "version", NULL, "Show the version." },
};
static const char letters[] = "-:maf:o:t:hV";

/* Options that mean something else here than in collectd. */
static const struct {
	const char *key;
	const char *help;
} own_meanings[] = {
	{ "Notify", "While repeating, tell of changes on standard error." },
	{ "Naming", "Only rdma: the other names are collectd's." },
};

struct parser {
	struct command *command;
	/* The last flag, as typed, that only a report takes. */
	char report_flag[32];
	bool wants_help;
	bool wants_version;
};

static int parse_seconds(const char *text, double least, uint64_t *ns, struct error *error)
{
	char *end;
	double seconds = strtod(text, &end);

	if (end == text || *end || !(seconds >= least && seconds <= MAX_SECONDS))
		return error_set(error, "\"%.100s\" is not a number of seconds from %g to %d", text,
				 least, MAX_SECONDS);
	*ns = (uint64_t)(seconds * (double)NS_PER_SECOND);
	return 0;
}

/* As typed: PORT[,...], PORT=GBPS. */
static void describe_value(const struct option_spec *spec, char *out, size_t size)
{
	int length = (int)strcspn(spec->arguments, " .");

	if (spec->arity == 2)
		text_format(out, size, "%.*s=%s", length, spec->arguments,
			    spec->arguments + length + 1);
	else
		text_format(out, size, "%.*s%s", length, spec->arguments,
			    spec->arity ? "" : "[,...]");
}

/* The core's refusal starts with the option's name in collectd.conf. */
static int set_values(struct options *options, const struct option_spec *spec,
		      const char *const values[], size_t count, struct error *error)
{
	struct error refusal;
	const char *cause;

	if (options_set(options, spec->key, values, count, &refusal) == 0)
		return 0;
	cause = strstr(refusal.text, ": ");
	return error_set(error, "%s", cause ? cause + 2 : refusal.text);
}

/* A /regex/ may hold commas. */
static int set_list(struct options *options, const struct option_spec *spec, char *list,
		    struct error *error)
{
	while (list) {
		const char *value = list;
		char *end = list[0] == '/' ? strstr(list + 1, "/,") : strchr(list, ',');

		if (end && list[0] == '/')
			end++;
		if (end)
			*end++ = '\0';
		if (set_values(options, spec, &value, 1, error))
			return -EINVAL;
		list = end;
	}
	return 0;
}

/* Either half may be a /regex/ that holds an equals sign. */
static int set_pair(struct options *options, const struct option_spec *spec, char *pair,
		    struct error *error)
{
	char *equals = pair[0] == '/' ? strrchr(pair, '=') : strchr(pair, '=');
	char form[64];

	if (!equals) {
		describe_value(spec, form, sizeof(form));
		return error_set(error, "\"%.100s\" is not of the form %s", pair, form);
	}
	*equals = '\0';
	return set_values(options, spec, (const char *const[]){ pair, equals + 1 }, 2, error);
}

static int set_option(struct options *options, const struct option_spec *spec, const char *value,
		      struct error *error)
{
	char *copy;
	int status;

	if (spec->arity == 1) {
		status = set_values(options, spec, &value, value ? 1 : 0, error);
		if (status == 0 && options->naming != NAMING_RDMA) {
			options->naming = NAMING_RDMA;
			return error_set(error, "only collectd has the stock plugin's names");
		}
		return status;
	}
	/* Cutting up argv itself would show in ps. */
	copy = strdup(value);
	if (!copy)
		return error_set(error, "out of memory");
	status = (spec->arity ? set_pair : set_list)(options, spec, copy, error);
	free(copy);
	return status;
}

static int set_flag(struct parser *parser, int code, const char *value, struct error *error)
{
	static const char *const formats[] = { "table", "json", "influx", "prometheus" };
	struct command *command = parser->command;
	int format;

	switch (code) {
	case 'm':
	case 'a':
		command->listing = code == 'a' ? LIST_ALL : LIST_MOVED;
		return 0;
	case 'f':
		format = keyword_parse(value, formats, ARRAY_SIZE(formats), error);
		command->format = (enum format)MAX_OF(format, 0);
		return MIN_OF(format, 0);
	case 'o':
		command->output = value;
		return value[0] ? 0 : error_set(error, "the file's name is empty");
	case ON_STDIN:
		command->on_stdin = true;
		return 0;
	case 't':
		return parse_seconds(value, MIN_TIMEOUT_SECONDS, &command->timeout_ns, error);
	case 'h':
		parser->wants_help = true;
		return 0;
	case 'V':
		parser->wants_version = true;
		return 0;
	default:
		return set_option(command->options, &option_specs[code - FIRST_OPTION], value,
				  error);
	}
}

static struct option *list_flags(void)
{
	struct option *flags =
		calloc(ARRAY_SIZE(own_flags) + option_spec_count + 1, sizeof(*flags));
	struct option *next = flags;

	if (!flags)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(own_flags); i++)
		*next++ = (struct option){ own_flags[i].name,
					   own_flags[i].value ? required_argument : no_argument,
					   NULL, own_flags[i].code };
	for (size_t i = 0; i < option_spec_count; i++)
		*next++ = (struct option){ option_specs[i].flag,
					   option_specs[i].is_switch ? optional_argument
								     : required_argument,
					   NULL, FIRST_OPTION + (int)i };
	return flags;
}

/* Abbreviations are refused: a new flag would change what they mean, and --count is no --counter.
 */
static int take_flag(struct parser *parser, const struct option *flags, const char *word, int code,
		     struct error *error)
{
	bool is_long = word[1] == '-';
	bool failed = code == '?' || code == ':';
	struct error cause;
	char typed[64];

	if (is_long)
		text_copy(typed, MIN_OF(strcspn(word, "=") + 1, sizeof(typed)), word);
	else
		text_format(typed, sizeof(typed), "-%c", failed ? optopt : code);
	while (is_long && flags->name && strcmp(flags->name, typed + 2) != 0)
		flags++;
	if (is_long ? !flags->name : code == '?')
		return error_set(error, "unknown flag %s; rdmastat --help lists them", typed);
	if (failed)
		return error_set(error, "%s %s", typed,
				 code == ':' ? "needs a value" : "takes no value");
	for (size_t i = 0; i < ARRAY_SIZE(own_flags); i++)
		if (own_flags[i].code == code && own_flags[i].only_for_reports)
			text_copy(parser->report_flag, sizeof(parser->report_flag), typed);
	if (set_flag(parser, code, optarg, &cause))
		return error_set(error, "%s: %s", typed, cause.text);
	return 0;
}

static void take_operand(struct command *command, char *word)
{
	bool is_first = command->action == ACTION_REPORT && command->operand_count == 0;

	if (is_first && strcmp(word, "doctor") == 0)
		command->action = ACTION_DOCTOR;
	else if (is_first && strcmp(word, "explain") == 0)
		command->action = ACTION_EXPLAIN;
	else
		command->operands[command->operand_count++] = word;
}

/* Goes on after a refusal, to find the action. */
static int take_words(struct parser *parser, int argc, char **argv, struct error *error)
{
	struct option *flags = list_flags();
	int status = 0;

	if (!flags)
		return error_set(error, "out of memory");
	/* 0 makes it start afresh, from the first argument. */
	optind = 0;
	while (MAX_OF(optind, 1) < argc) {
		char *word = argv[MAX_OF(optind, 1)];
		int code = getopt_long(argc, argv, letters, flags, NULL);

		if (code == -1)
			break;
		if (code == OPERAND)
			take_operand(parser->command, word);
		else if (status == 0)
			status = take_flag(parser, flags, word, code, error);
	}
	for (int rest = MAX_OF(optind, 1); rest < argc; rest++)
		take_operand(parser->command, argv[rest]);
	free(flags);
	return status;
}

static int take_schedule(struct command *command, size_t most, struct error *error)
{
	char *const *operands = command->operands;
	struct error cause;
	char *end;

	if (command->operand_count > most)
		return error_set(error, "\"%.100s\" is one word too many; see rdmastat --help",
				 operands[most]);
	if (command->operand_count == 0)
		return 0;
	if (parse_seconds(operands[0], MIN_INTERVAL_SECONDS, &command->interval_ns, &cause))
		return error_set(error, "%s%s", cause.text,
				 command->action == ACTION_REPORT ? ", nor doctor or explain" : "");
	command->count = 0;
	if (command->operand_count == 1)
		return 0;
	errno = 0;
	command->count = strtoull(operands[1], &end, 10);
	if (errno || *end || command->count == 0 || strchr(operands[1], '-'))
		return error_set(error, "the count \"%.100s\" is not a whole number from 1 up",
				 operands[1]);
	return 0;
}

static int check_report(struct command *command, struct error *error)
{
	if (command->format != FORMAT_TABLE && command->listing != LIST_NONE)
		return error_set(
			error,
			"--moved and --all are for the table; the other formats hold every series");
	if (command->on_stdin && command->format == FORMAT_TABLE)
		return error_set(error, "--on-stdin needs --format json, influx or prometheus");
	if (command->on_stdin && command->operand_count)
		return error_set(error, "--on-stdin takes the place of an interval");
	if (command->on_stdin)
		command->count = 0;
	if (!command->collects_ports && command->listing == LIST_NONE)
		command->listing = LIST_ALL;
	return take_schedule(command, 2, error);
}

static int check_action(const struct parser *parser, struct error *error)
{
	struct command *command = parser->command;

	if (command->action == ACTION_REPORT)
		return check_report(command, error);
	if (parser->report_flag[0])
		return error_set(error, "%s does not go with %s", parser->report_flag,
				 command->action == ACTION_DOCTOR ? "doctor" : "explain");
	if (command->action == ACTION_EXPLAIN)
		return command->operand_count ? 0
					      : error_set(error, "explain needs a counter's name");
	if (!command->collects_ports)
		return error_set(error, "--collect: doctor needs the group port; add with +GROUP");
	return take_schedule(command, 1, error);
}

static bool terminal_takes_colour(void)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_colour && no_colour[0]) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

int command_parse(struct command *command, int argc, char **argv, struct error *error)
{
	struct parser parser = { .command = command };
	struct options *options = options_new(error);
	uint64_t usual_job_age_ns;

	*command = (struct command){ .timeout_ns = DEFAULT_TIMEOUT_NS,
				     .interval_ns = NS_PER_SECOND,
				     .count = 1,
				     .operands = calloc((size_t)argc + 1, sizeof(char *)),
				     .options = options };
	if (!options)
		return -EINVAL;
	if (!command->operands)
		return error_set(error, "out of memory");
	usual_job_age_ns = options->job_min_age_ns;
	options->job_min_age_ns = UINT64_MAX;
	if (take_words(&parser, argc, argv, error))
		return -EINVAL;
	command->collects_ports = options->groups & GROUP_BIT(GROUP_PORT);
	if (parser.wants_help || parser.wants_version)
		command->action = parser.wants_help ? ACTION_HELP : ACTION_VERSION;
	else if (check_action(&parser, error))
		return -EINVAL;

	/* The age spares a database short-lived series; a person wants to see a new job. */
	if (options->job_min_age_ns == UINT64_MAX)
		options->job_min_age_ns = command->format == FORMAT_TABLE ? 0 : usual_job_age_ns;
	/* Events are how the core tells of a reload or a stuck device. */
	command->shows_events = options->notify && command->count != 1;
	options->notify = true;
	command->has_colour = !command->output && terminal_takes_colour();
	return 0;
}

void command_release(struct command *command)
{
	options_free(command->options);
	free(command->operands);
}

static void print_flag(FILE *out, int letter, const char *name, const char *value, const char *help)
{
	int column = letter < ON_STDIN ? fprintf(out, "  -%c, --%s", letter, name)
				       : fprintf(out, "  --%s", name);

	if (value)
		column += fprintf(out, "%s%s", value[0] == '[' ? "" : " ", value);
	if (column + 2 > HELP_COLUMN) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - column, "");
	print_wrapped(out, HELP_COLUMN, "%s", help);
}

void command_print_help(FILE *out)
{
	fputs("Usage: rdmastat [FLAG...] [INTERVAL [COUNT]]   show what RDMA ports are doing\n"
	      "       rdmastat [FLAG...] doctor [SECONDS]     say what is wrong, and the fix\n"
	      "       rdmastat [FLAG...] explain COUNTER...   say what a counter means\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(own_flags); i++)
		print_flag(out, own_flags[i].code, own_flags[i].name, own_flags[i].value,
			   own_flags[i].help);

	fputs("\nThe options of the collectd plugin:\n", out);
	for (size_t i = 0; i < option_spec_count; i++) {
		const struct option_spec *spec = &option_specs[i];
		const char *help = spec->help;
		char value[64] = "[=false]";

		for (size_t n = 0; n < ARRAY_SIZE(own_meanings); n++)
			if (strcmp(own_meanings[n].key, spec->key) == 0)
				help = own_meanings[n].help;
		if (!spec->is_switch)
			describe_value(spec, value, sizeof(value));
		print_flag(out, FIRST_OPTION, spec->flag, value, help);
	}
	fputs("\nGroups:", out);
	for (size_t i = 0; i < GROUP_COUNT; i++)
		fprintf(out, " %s", group_names[i]);
	fputs("\nExample: rdmastat --moved --collect +jobs --expect-rate mlx5_0:1=200 1\n", out);
}
