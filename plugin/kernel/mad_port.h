/* SPDX-License-Identifier: MIT */
/* libibumad's calls with errors that tell the cause. Each returns a negative errno on failure. */
#pragma once

#include <stdbool.h>

bool mad_port_has_module(void);
/* A descriptor, for umad_close_port(). See pma_agent_open() for the errors. */
int mad_port_open(const char *device, unsigned int port);
/* The id of an agent that sends requests of a class. */
int mad_port_register(int fd, int class_code);
