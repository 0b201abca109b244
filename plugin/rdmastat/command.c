/* SPDX-License-Identifier: MIT */
#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabric_group.h"
#include "groups.h"
#include "option_flags.h"
#include "peer_group.h"
#include "port_group.h"

#define DEFAULT_TIMEOUT_NS (3 * NS_PER_SECOND)
/* It divides the usual scrape intervals, so that each scrape finds a reading of the same age. */
#define DEFAULT_LISTEN_INTERVAL_NS (5 * NS_PER_SECOND)
/* Long enough for a bad cable to show, and short beside the walk of a large fabric. */
#define DEFAULT_FABRIC_WATCH_NS (5 * NS_PER_SECOND)
#define MIN_INTERVAL_SECONDS 0.01
/* The core calls no device stuck sooner. */
#define MIN_TIMEOUT_SECONDS 1
#define MAX_SECONDS 86400
/* What getopt_long() returns for an operand, and for the first flag that has no letter. */
#define OPERAND 1
#define ON_STDIN FIRST_CODE_WITHOUT_LETTER
#define END_WITH_STDIN (ON_STDIN + 1)
#define LISTEN (END_WITH_STDIN + 1)
#define STATE (LISTEN + 1)
#define JUDGE (STATE + 1)
#define FIRST_OPTION (JUDGE + 1)
#define MAX_FORMATS 16

#define FOR(action) (1U << ACTION_##action)
#define FOR_JUDGES (FOR(DOCTOR) | FOR(FABRIC))
#define FOR_ALL (~0U)

const struct own_flag own_flags[] = {
	{ 'm', FOR(REPORT), "moved", NULL,
	  "Also lists every series that changed, with its value, change and rate." },
	{ 'a', FOR(REPORT), "all", NULL,
	  "Also lists every series. This is the default without the group port." },
	{ 'f', FOR(REPORT) | FOR(SERIES) | FOR_JUDGES, "format", "FORMAT",
	  "Writes in this format instead of as a table." },
	{ 'o', FOR(REPORT) | FOR(PROFILE), "output", "FILE",
	  "Replaces this regular file atomically with each report, or with the profile. It gets mode 0644." },
	{ ON_STDIN, FOR(REPORT), "on-stdin", NULL,
	  "Reports once for each line of standard input, and ends when that does. Each line counts as one second of a group's interval." },
	{ END_WITH_STDIN, FOR(REPORT), "end-with-stdin", NULL,
	  "Ends when the pipe or socket on standard input is closed, as Telegraf does to stop an input." },
	{ LISTEN, FOR(REPORT), "listen", "ADDRESS:PORT",
	  "Serves the latest reading to Prometheus, at /metrics. The default interval is then 5 seconds. An IPv6 address goes in brackets." },
	{ STATE, FOR(DOCTOR), "state", "FILE",
	  "Makes doctor remember ports and faults between its runs, in this file." },
	{ JUDGE, FOR_JUDGES, "judge", "BLAME[,...]",
	  "Lets only findings that blame hardware, traffic or the monitor decide the verdict of doctor or fabric. What is UNKNOWN always does." },
	{ 'q', FOR_JUDGES, "quiet", NULL, "Makes doctor or fabric print only its first line." },
	{ 'v', FOR_JUDGES, "verbose", NULL,
	  "Makes doctor or fabric print every note, and doctor describe healthy ports too." },
	{ 't', FOR_ALL, "timeout", "SECONDS",
	  "Calls a device stuck when it has not answered for this long, at least 1. The default is 3." },
	{ 'h', FOR_ALL, "help", NULL, "Shows the flags." },
	{ 'V', FOR_ALL, "version", NULL, "Shows the version." },
	{ 0 },
};
#define OWN_FLAG_COUNT (ARRAY_SIZE(own_flags) - 1)

static const char *const action_words[] = {
	[ACTION_DOCTOR] = "doctor",	[ACTION_FABRIC] = "fabric",   [ACTION_TOP] = "top",
	[ACTION_PROFILE] = "profile",	[ACTION_EXPLAIN] = "explain", [ACTION_SERIES] = "series",
	[ACTION_SNAPSHOT] = "snapshot",
};
static const char letters[] = "-:maf:o:t:qvhV";

struct parser {
	struct command *command;
	/* For each action, the last flag that it does not take, as typed. */
	char misplaced_flags[ARRAY_SIZE(action_words)][32];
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

static int set_format(struct command *command, const char *name, struct error *error)
{
	const char *names[1 + MAX_FORMATS] = { "table" };
	size_t count = MIN_OF(format_count, MAX_FORMATS);
	int position;

	for (size_t i = 0; i < count; i++)
		names[1 + i] = formats[i]->name;
	position = keyword_parse(name, names, 1 + count, error);
	command->format = position > 0 ? formats[position - 1] : NULL;
	return MIN_OF(position, 0);
}

static int add_judged_blames(struct command *command, const char *list, struct error *error)
{
	do {
		size_t length = strcspn(list, ",");
		char word[32];
		int blame;

		text_copy(word, MIN_OF(length + 1, sizeof(word)), list);
		blame = keyword_parse(word, blame_names, ARRAY_SIZE(blame_names), error);
		if (blame < 0)
			return blame;
		command->judged_blames |= 1U << blame;
		list += length;
	} while (*list++);
	return 0;
}

static int set_flag(struct parser *parser, int code, const char *value, struct error *error)
{
	struct command *command = parser->command;

	switch (code) {
	case 'm':
	case 'a':
		command->detail = code == 'a' ? DETAIL_ALL : DETAIL_MOVED;
		return 0;
	case 'f':
		return set_format(command, value, error);
	case 'o':
		command->output = value;
		return value[0] ? 0 : error_set(error, "the file's name is empty");
	case ON_STDIN:
		command->on_stdin = true;
		return 0;
	case END_WITH_STDIN:
		command->ends_with_stdin = true;
		return 0;
	case LISTEN:
		return listen_address_parse(&command->listen, value, error);
	case STATE:
		command->state_path = value;
		return value[0] ? 0 : error_set(error, "the file's name is empty");
	case JUDGE:
		return add_judged_blames(command, value, error);
	case 'q':
	case 'v':
		command->verbosity = code == 'q' ? QUIET : VERBOSE;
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
		return option_flag_set(command->options,
				       command->options->all[code - FIRST_OPTION].spec, value,
				       error);
	}
}

static struct option *list_flags(const struct options *options)
{
	struct option *flags = calloc(OWN_FLAG_COUNT + options->count + 1, sizeof(*flags));
	struct option *next = flags;

	if (!flags)
		return NULL;
	for (size_t i = 0; i < OWN_FLAG_COUNT; i++)
		*next++ = (struct option){ own_flags[i].name,
					   own_flags[i].value ? required_argument : no_argument,
					   NULL, own_flags[i].code };
	for (size_t i = 0; i < options->count; i++)
		*next++ = (struct option){ options->all[i].spec->flag,
					   options->all[i].spec->is_switch ? optional_argument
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
	for (size_t i = 0; i < OWN_FLAG_COUNT; i++)
		for (size_t action = 0; action < ARRAY_SIZE(action_words); action++)
			if (own_flags[i].code == code && !(own_flags[i].actions & 1U << action))
				text_copy(parser->misplaced_flags[action],
					  sizeof(parser->misplaced_flags[action]), typed);
	if (set_flag(parser, code, optarg, &cause))
		return error_set(error, "%s: %s", typed, cause.text);
	return 0;
}

static void take_operand(struct command *command, char *word)
{
	bool is_first = command->action == ACTION_REPORT && command->operand_count == 0;

	for (enum action action = ACTION_DOCTOR; is_first && action < ARRAY_SIZE(action_words);
	     action++) {
		if (strcmp(word, action_words[action]) == 0) {
			command->action = action;
			return;
		}
	}
	command->operands[command->operand_count++] = word;
}

/* Goes on after a refusal, to find the action and the format in which to tell of it. */
static int take_words(struct parser *parser, int argc, char **argv, struct error *error)
{
	struct option *flags = list_flags(parser->command->options);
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
		else if (code == 'f')
			set_format(parser->command, optarg, &(struct error){ "" });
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
		return error_set(
			error, "%s%s", cause.text,
			command->action == ACTION_REPORT
				? ", nor top, doctor, fabric, profile, explain, series or snapshot"
				: "");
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

static int check_listen(struct command *command, struct error *error)
{
	if ((command->format && command->format != &prometheus_format) || command->output ||
	    command->on_stdin || command->detail != DETAIL_NONE)
		return error_set(
			error,
			"--listen serves every series in Prometheus's format, so it does not go with another --format, --output, --on-stdin, --moved or --all");
	command->format = &prometheus_format;
	command->interval_ns = DEFAULT_LISTEN_INTERVAL_NS;
	command->count = 0;
	return take_schedule(command, 1, error);
}

static int check_report(struct command *command, struct error *error)
{
	if (command->listen.host[0])
		return check_listen(command, error);
	if (command->format && command->detail != DETAIL_NONE)
		return error_set(
			error,
			"--moved and --all are for the table; the other formats hold every series");
	if (command->on_stdin && !command->format)
		return error_set(error, "--on-stdin needs --format json, influx or prometheus");
	if (command->on_stdin && command->operand_count)
		return error_set(error, "--on-stdin takes the place of an interval");
	if (command->on_stdin)
		command->count = 0;
	if (!command->collects_ports && command->detail == DETAIL_NONE)
		command->detail = DETAIL_ALL;
	return take_schedule(command, 2, error);
}

static int check_watch(struct command *command, struct error *error)
{
	const char *seconds = command->operand_count ? command->operands[0] : "";
	char *end;

	if (command->format && command->format != &json_format) {
		command->format = NULL;
		return error_set(error, "%s writes text or json", action_words[command->action]);
	}
	command->reads_once = command->operand_count == 1 && strtod(seconds, &end) == 0 &&
			      end != seconds && !*end;
	return command->reads_once ? 0 : take_schedule(command, 1, error);
}

static int check_fabric(struct command *command, struct error *error)
{
	const struct options *options = command->options;

	if (options_were_given(options, "Collect") || options->counters.count)
		return error_set(
			error,
			"fabric reads all of its group and no other, so it takes neither --collect nor --counter; a profile sets its limits");
	/* It would be passed over, and the verdict could be of another rail's subnet. */
	if (options_were_given(options, "Port"))
		return error_set(error, "fabric chooses its port with --fabric-port, not --port");
	command->interval_ns = DEFAULT_FABRIC_WATCH_NS;
	return check_watch(command, error);
}

static int check_action(const struct parser *parser, struct error *error)
{
	struct command *command = parser->command;
	const char *misplaced = parser->misplaced_flags[command->action];

	if (command->action == ACTION_REPORT && misplaced[0])
		return error_set(error, "%s goes only with doctor%s", misplaced,
				 strcmp(misplaced, "--state") == 0 ? "" : " or fabric");
	if (command->action == ACTION_REPORT)
		return check_report(command, error);
	if (misplaced[0])
		return error_set(error, "%s does not go with %s", misplaced,
				 action_words[command->action]);
	if (command->action == ACTION_EXPLAIN)
		return command->operand_count ? 0
					      : error_set(error, "explain needs a counter's name");
	if (command->action == ACTION_SNAPSHOT)
		return command->operand_count == 1 && command->operands[0][0]
			       ? 0
			       : error_set(error, "snapshot needs the name of one directory");
	if (command->action == ACTION_SERIES && command->format && command->format != &json_format)
		return error_set(error, "series is written as a table or as json");
	if (command->action == ACTION_SERIES)
		return take_schedule(command, 0, error);
	if (command->action == ACTION_FABRIC)
		return check_fabric(command, error);
	if (!command->collects_ports)
		return error_set(error, "--collect: %s needs the group port; add with +GROUP",
				 action_words[command->action]);
	if (command->action == ACTION_TOP) {
		command->count = 0;
		return take_schedule(command, 1, error);
	}
	return command->action == ACTION_DOCTOR ? check_watch(command, error)
						: take_schedule(command, 0, error);
}

static bool terminal_takes_colour(void)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_colour && no_colour[0]) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static bool is_mentioned(const struct command *command, const struct group *group)
{
	for (size_t i = 0; i < command->operand_count; i++)
		if (strstr(command->operands[i],
			   group->scope_name ? group->scope_name : group->name))
			return true;
	return false;
}

/* The host is read only to learn its names: so not in a dear group unless that is asked about. */
static int read_only_for_names(const struct command *command, struct error *error)
{
	struct options *options = command->options;

	for (size_t i = 0; i < options->table.count; i++) {
		const struct group *group = options->table.groups[i];

		if (!group->list_entries || group->asks_other_nodes)
			options->groups &= ~GROUP_BIT(i);
		else if (is_mentioned(command, group))
			options->groups |= GROUP_BIT(i);
	}
	return options_set(options, "ClearSaturating", (const char *const[]){ "false" }, 1, error);
}

/* So that the flags of any report can stay on the line, and yet all is saved and nothing cleared.
 */
static int read_all_for_snapshot(struct options *options, struct error *error)
{
	options->groups = options->groups_named = 0;
	for (size_t i = 0; i < options->table.count; i++)
		if (options->table.groups[i]->by_default)
			options->groups |= GROUP_BIT(i);
	selection_release(&options->counters);
	options->counters = (struct selection){ 0 };
	if (options->virtual_functions != VF_NONE)
		options->virtual_functions = VF_ALL;
	return options_set(options, "ClearSaturating", (const char *const[]){ "false" }, 1, error);
}

static void read_for_judging(struct options *options)
{
	/* Too dear for each cycle of a daemon, it is one of the default groups here. */
	if (!options->default_groups_replaced)
		options->groups |= GROUP_BIT(options_group_position(options, &ethernet_group));
	/* A group that had no second turn would look quiet. */
	memset(options->group_interval_ns, 0, sizeof(options->group_interval_ns));
	port_read_for_judging(options);
	peer_read_for_judging(options);
}

/* The screen is of the last interval, so these are read in each unless an option says otherwise. */
static void read_for_top(struct options *options)
{
	const struct group *const added[] = { &ethernet_group, &jobs_group };

	for (size_t i = 0; i < ARRAY_SIZE(added); i++) {
		unsigned int position = options_group_position(options, added[i]);

		if (!options->default_groups_replaced)
			options->groups |= GROUP_BIT(position);
		if (options->group_interval_ns[position] == added[i]->default_interval_ns)
			options->group_interval_ns[position] = 0;
	}
}

static void read_only_fabric(struct options *options)
{
	options->groups = GROUP_BIT(options_group_position(options, &fabric_group));
	memset(options->group_interval_ns, 0, sizeof(options->group_interval_ns));
	fabric_read_for_judging(options);
}

int command_parse(struct command *command, int argc, char **argv, struct error *error)
{
	struct parser parser = { .command = command };
	struct options *options = options_new(&builtin_groups, error);

	*command = (struct command){ .timeout_ns = DEFAULT_TIMEOUT_NS,
				     .interval_ns = NS_PER_SECOND,
				     .count = 1,
				     .operands = calloc((size_t)argc + 1, sizeof(char *)),
				     .options = options };
	if (!options)
		return -EINVAL;
	if (!command->operands)
		return error_set(error, "out of memory");
	if (take_words(&parser, argc, argv, error))
		return -EINVAL;
	command->collects_ports = options_collect(options, &port_group);
	if (parser.wants_help || parser.wants_version)
		command->action = parser.wants_help ? ACTION_HELP : ACTION_VERSION;
	else if (check_action(&parser, error) || profile_load(&command->profile, options, error))
		return -EINVAL;

	/* The age spares a database short-lived series; a person wants to see a new job. */
	if ((!command->format || command->action == ACTION_DOCTOR) &&
	    !options_were_given(options, "JobMinAge") &&
	    options_set(options, "JobMinAge", (const char *const[]){ "0" }, 1, error))
		return -EINVAL;
	command->chosen_groups = options->groups;
	if ((command->action == ACTION_EXPLAIN || command->action == ACTION_SERIES) &&
	    read_only_for_names(command, error))
		return -EINVAL;
	if (command->action == ACTION_SNAPSHOT && read_all_for_snapshot(options, error))
		return -EINVAL;
	if (command->action == ACTION_DOCTOR || command->action == ACTION_PROFILE)
		read_for_judging(options);
	if (command->action == ACTION_FABRIC)
		read_only_fabric(options);
	if (command->action == ACTION_TOP)
		read_for_top(options);
	/* Whatever the option says, doctor must hear of a link that went and came back. */
	command->shows_events = options->notify && command->count != 1;
	options->notify = true;
	options->reports_at_once = !command->listen.host[0];
	options->reports_once = command->count == 1;
	options->reads_once = command->action == ACTION_DOCTOR
				      ? command->reads_once
				      : options->reports_once && command->format;
	command->has_colour = !command->output && terminal_takes_colour();
	return 0;
}

void command_release(struct command *command)
{
	options_free(command->options);
	profile_release(&command->profile);
	free(command->operands);
}
