/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into ibsim itself, so that its clients need nothing of ours. It records their requests,
 * and adds what a topology file cannot hold: any description, and a link that runs below what its
 * ends have enabled. The files that it uses are in ibsim's folder.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define CLASS 1
#define CLASS_SMP 0x01
#define DIRECTED 0x80
#define METHOD 3
#define IS_RESPONSE 0x80
#define ATTRIBUTE 16
#define NODE_DESCRIPTION 0x10
#define PORT_INFO 0x15
#define SMP_DATA 64
#define WIDTH_ENABLED (SMP_DATA + 29)
#define SPEED_ENABLED (SMP_DATA + 35)
#define EXTENDED_SUPPORTED (SMP_DATA + 62)
#define EXTENDED_ENABLED (SMP_DATA + 63)
#define DESCRIPTION_SIZE 64
/* In the topology file, a description is this and then an index into the file "descriptions". */
#define STAND_IN "description "

/* What ibsim and its preload exchange. */
struct datagram {
	uint32_t dlid, slid, dqp, sqp, status;
	uint64_t length;
	uint8_t mad[256];
};

struct record {
	uint32_t pid, dlid;
	uint8_t mad[192];
};

/* A client's socket has an abstract name that ends in ":in" and its process id. */
static uint32_t client_pid(int fd)
{
	struct sockaddr_un name = { 0 };
	socklen_t size = sizeof(name) - 1;
	const char *tail;

	if (getpeername(fd, (struct sockaddr *)&name, &size))
		return 0;
	tail = strstr(name.sun_path + 1, ":in");
	return tail ? (uint32_t)strtoul(tail + strlen(":in"), NULL, 10) : 0;
}

static void record_request(int client, const struct datagram *datagram)
{
	int log = open("mads", O_WRONLY | O_APPEND);
	struct record record = { .dlid = datagram->dlid };

	if (log < 0)
		return;
	record.pid = client_pid(client);
	memcpy(record.mad, datagram->mad, sizeof(record.mad));
	if (syscall(SYS_write, log, &record, sizeof(record)) != sizeof(record))
		abort();
	close(log);
}

static void put_description(char *data)
{
	long index = strtol(data + strlen(STAND_IN), NULL, 10);
	int file = open("descriptions", O_RDONLY);

	if (file < 0 ||
	    pread(file, data, DESCRIPTION_SIZE, index * DESCRIPTION_SIZE) != DESCRIPTION_SIZE)
		abort();
	close(file);
}

static bool is_smp(const uint8_t *mad, uint8_t attribute)
{
	return (mad[CLASS] & ~DIRECTED) == CLASS_SMP && !mad[ATTRIBUTE] &&
	       mad[ATTRIBUTE + 1] == attribute;
}

static uint8_t mask_from(const char *variable)
{
	const char *text = getenv(variable);

	return text ? (uint8_t)strtoul(text, NULL, 0) : 0;
}

/* ibsim runs a link at the best that is enabled, so it must not learn what we show as such. */
static void hide_enabled(uint8_t *mad)
{
	mad[WIDTH_ENABLED] = 0;
	mad[SPEED_ENABLED] &= 0xf0;
	mad[EXTENDED_ENABLED] = 0;
}

static void show_enabled(uint8_t *mad)
{
	mad[WIDTH_ENABLED] |= mask_from("LAB_WIDTHS");
	mad[SPEED_ENABLED] |= mask_from("LAB_SPEEDS");
	mad[EXTENDED_SUPPORTED] |= mask_from("LAB_EXTENDED_SPEEDS");
	mad[EXTENDED_ENABLED] |= mask_from("LAB_EXTENDED_SPEEDS");
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	ssize_t length = syscall(SYS_read, fd, buf, nbytes);
	struct datagram *request = buf;

	if (length != sizeof(*request) || (request->mad[METHOD] & IS_RESPONSE))
		return length;
	record_request(fd, request);
	if (is_smp(request->mad, PORT_INFO))
		hide_enabled(request->mad);
	return length;
}

ssize_t write(int fd, const void *buf, size_t n)
{
	struct datagram reply;

	if (n != sizeof(reply))
		return syscall(SYS_write, fd, buf, n);
	memcpy(&reply, buf, n);
	if (is_smp(reply.mad, NODE_DESCRIPTION) && !reply.status)
		put_description((char *)reply.mad + SMP_DATA);
	if (is_smp(reply.mad, PORT_INFO))
		show_enabled(reply.mad);
	return syscall(SYS_write, fd, &reply, n);
}
