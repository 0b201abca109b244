/* SPDX-License-Identifier: MIT */
/* The state of the group fabric, and the parts of its cycle. */
#pragma once

#include "fabric_group.h"
#include "port_counters.h"
#include "source.h"
#include "topology.h"

struct fabric_settings {
	/* First, for node_names_set_file(). */
	struct node_names names;
	/* Empty and 0 for libibumad's choice. */
	char device[DEVICE_NAME_SIZE];
	unsigned int port;
	unsigned int rate;
	/* Both 0 for all switches. */
	uint64_t shard_index;
	uint64_t shard_count;
	/* Of every port in every reading, and not in turns. */
	bool reads_all_fec;
};

/* Why a switch's counters could not be read. */
enum silence {
	SILENCE_NONE,
	SILENCE_NO_LID,
	SILENCE_NO_ANSWER,
	SILENCE_ERROR_STATUS,
	SILENCE_LID_UNCONFIRMED,
};

enum poll_phase {
	POLL_READING,
	POLL_CONFIRMING,
	POLL_GLANCING,
	POLL_DONE,
};

/* A switch that is asked by its LID. */
struct switch_poll {
	struct fabric_node *node;
	struct mad_target pma;
	struct mad_target sma;
	bool has_capabilities;
	unsigned int capabilities;
	/* ATTRIBUTE_BITs of the optional attributes: answered at some time, and given up on. */
	unsigned int offers;
	unsigned int lacks;
	/* For each lane speed, or 0. */
	uint16_t tick_bytes[LANE_SPEED_COUNT];
	/* The first cycle in which its PMA has not answered, or 0. */
	uint32_t pma_silent_cycle;
	uint32_t read_cycle;
	/* The cycle in which it was given up on, under @pma's LID. */
	uint32_t given_up_cycle;
	enum silence silence;
	/* What the log last said. */
	bool is_told_silent;
	bool is_told_lossy;

	/* The poll under way. It goes round the ports from the one after @first. */
	enum poll_phase phase;
	unsigned int first;
	unsigned int passed;
	unsigned int failures;
	unsigned int answers;
	unsigned int lost;
};

/* A place in the round of all ports. */
struct port_cursor {
	size_t node;
	unsigned int port;
};

enum round {
	ROUND_DOWN,
	ROUND_FEC,
	ROUND_QUIET,
	ROUND_COUNT,
};

/* What the options select. Masks are of PMA_BITs, and the last of fabric_families. */
struct fabric_series {
	struct pma_description descriptions[PMA_FIELD_COUNT];
	struct family saturation;
	uint32_t published;
	uint32_t flagged;
	uint32_t faults;
	uint64_t families;
	/* An error counter that the option Counter names is given also while it is 0. */
	bool gives_zeros;
	bool is_described;
};

struct fabric {
	struct topology topology;
	struct fabric_series series;
	/* Valid only during a reading. */
	struct visit *visit;
	struct progress progress;

	struct mad_engine *engine;
	struct mad_origin origin;
	/* By engines that have been closed. */
	uint64_t sent_before[MAD_CLASS_COUNT];
	struct prerequisite prerequisite;
	struct fault fault;
	/* Our own port has refused an SMP. */
	uint64_t held_until_ns;
	uint64_t next_walk_ns;
	bool is_readable;
	uint64_t reading_ns;

	uint32_t survey;
	/* In this cycle: SMPs to nodes that are not known to answer, and those without an answer.
	 */
	size_t first_tries;
	size_t failed_first_tries;
	bool is_told_of_limit;

	uint64_t poll_began_ns;
	struct port_cursor cursors[ROUND_COUNT];
};

static inline struct fabric *fabric_of(const struct fabric_node *node)
{
	return container_of(node->topology, struct fabric, topology);
}

static inline const struct fabric_settings *fabric_settings(const struct fabric *fabric)
{
	return visit_settings(fabric->visit);
}

static inline bool fabric_wants(const struct fabric *fabric, size_t first, size_t count)
{
	return fabric->series.families >> first & ((UINT64_C(1) << count) - 1);
}

/* cycle.c */
extern const struct source fabric_source;
/* Runs the engine until the targets that were woken are done. */
int fabric_run(struct fabric *fabric, unsigned int target_window);
/* For the log, also before the nodes have their unique names. */
const char *node_title(const struct fabric_node *node);
/* node_note_reply(), with a word in the log. */
void fabric_note_smp(struct fabric_node *node, const struct mad_reply *reply);

/* survey.c: asks along directed routes for all that is still to be asked. */
int survey_run(struct fabric *fabric);
/* Finds the node, or adds it. -EEXIST if its GUID is another's, or as topology_add(). */
int survey_meet(struct fabric *fabric, const struct smp_node *identity, struct fabric_node **node);

/* poll.c: reads the ports of this shard that have not been read in this cycle. */
int poll_run(struct fabric *fabric);

/* rounds.c: chooses what this cycle asks beyond the counters. */
void rounds_plan(struct fabric *fabric);
/* The cycles between two readings of a port's FEC. */
uint64_t rounds_fec_period(const struct fabric *fabric);
bool port_has_fec(const struct fabric_port *port);

/* publish.c */
void series_describe(struct fabric_series *series, const struct visit *visit);
void series_list(const struct catalog *catalog, family_entry_fn visit, void *arg);
void fabric_publish(void *state, const struct outlet *outlet);
