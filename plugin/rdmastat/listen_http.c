/* SPDX-License-Identifier: MIT */
#include "listen_http.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Further clients wait in the socket's backlog. */
#define MAX_CLIENTS 64
/* For a request's line and headers, and the answer's. */
#define CLIENT_BYTES 16384
#define MAX_PATIENCE_NS NS_PER_MINUTE
/* For a request, while every place is taken. */
#define CROWDED_PATIENCE_NS NS_PER_SECOND

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

/* An int before libmicrohttpd 0.9.71, and an enum since. */
typedef __typeof__(MHD_run(NULL)) http_result;

enum notice_id {
	INDEX,
	NOT_FOUND,
	NOT_ALLOWED,
	TOO_EARLY,
	STALE
};

static const struct {
	unsigned int status;
	const char *text;
} notices[] = {
	[INDEX] = { MHD_HTTP_OK, "This is rdmastat. Its series are at /metrics.\n" },
	[NOT_FOUND] = { MHD_HTTP_NOT_FOUND, "The series are at /metrics.\n" },
	[NOT_ALLOWED] = { MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are answered.\n" },
	[TOO_EARLY] = { MHD_HTTP_SERVICE_UNAVAILABLE, "The first reading has not ended yet.\n" },
	[STALE] = { MHD_HTTP_SERVICE_UNAVAILABLE, "The last reading is too old to be served.\n" },
};

struct client {
	/* NULL for a free place. */
	struct MHD_Connection *connection;
	/* When it connected, or asked. */
	uint64_t since_ns;
	bool has_asked;
};

struct http_server {
	struct MHD_Daemon *daemon;
	struct MHD_Response *notices[ARRAY_SIZE(notices)];
	uint64_t lifetime_ns;
	pthread_t thread;
	int stop_event;

	/* Only the thread uses these. */
	struct client clients[MAX_CLIENTS];
	size_t client_count;
	bool has_new_room;

	/* It is never held during a system call. */
	pthread_mutex_t lock;
	struct MHD_Response *page;
	uint64_t published_ns;
};

/* One request for each connection, so that no client keeps a place between scrapes. */
static struct MHD_Response *add_headers(struct MHD_Response *response, const char *type)
{
	if (!response || (MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) &&
			  MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close") &&
			  MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD")))
		return response;
	MHD_destroy_response(response);
	return NULL;
}

bool http_publish(struct http_server *server, char *page, size_t size)
{
	struct MHD_Response *old, *new;
	uint64_t now_ns = clock_monotonic_ns();

	new = MHD_create_response_from_buffer(size, page, MHD_RESPMEM_MUST_FREE);
	if (!new)
		free(page);
	if (!add_headers(new, PROMETHEUS_TEXT))
		return false;
	pthread_mutex_lock(&server->lock);
	old = server->page;
	server->page = new;
	server->published_ns = now_ns;
	pthread_mutex_unlock(&server->lock);
	/* It is freed once its last client has it all. */
	if (old)
		MHD_destroy_response(old);
	return true;
}

static struct client *find_client(struct http_server *server,
				  const struct MHD_Connection *connection)
{
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		if (server->clients[i].connection == connection)
			return &server->clients[i];
	return NULL;
}

static void note_connection(void *arg, struct MHD_Connection *connection, void **context,
			    enum MHD_ConnectionNotificationCode event)
{
	bool has_started = event == MHD_CONNECTION_NOTIFY_STARTED;
	struct http_server *server = arg;
	struct client *client = find_client(server, has_started ? NULL : connection);

	(void)context;
	if (!client)
		return;
	if (has_started) {
		*client = (struct client){ connection, clock_monotonic_ns(), false };
		server->client_count++;
	} else {
		client->connection = NULL;
		server->has_new_room |= server->client_count-- == MAX_CLIENTS;
	}
}

static http_result send_notice(struct http_server *server, struct MHD_Connection *connection,
			       enum notice_id id)
{
	return MHD_queue_response(connection, notices[id].status, server->notices[id]);
}

static http_result send_page(struct http_server *server, struct MHD_Connection *connection,
			     uint64_t now_ns)
{
	http_result result;

	pthread_mutex_lock(&server->lock);
	if (server->page && now_ns <= server->published_ns + server->lifetime_ns)
		result = MHD_queue_response(connection, MHD_HTTP_OK, server->page);
	else
		result = send_notice(server, connection, server->page ? STALE : TOO_EARLY);
	pthread_mutex_unlock(&server->lock);
	return result;
}

/* It answers as soon as the headers are in, so no body is ever read. */
static http_result answer(void *arg, struct MHD_Connection *connection, const char *path,
			  const char *method, const char *version, const char *body,
			  /* NOLINTNEXTLINE(readability-non-const-parameter): the library's type. */
			  size_t *body_size, void **context)
{
	struct http_server *server = arg;
	struct client *client = find_client(server, connection);

	(void)version, (void)body, (void)body_size, (void)context;
	if (!client)
		return MHD_NO;
	*client = (struct client){ connection, clock_monotonic_ns(), true };
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return send_notice(server, connection, NOT_ALLOWED);
	if (strcmp(path, "/metrics") == 0)
		return send_page(server, connection, client->since_ns);
	return send_notice(server, connection, strcmp(path, "/") == 0 ? INDEX : NOT_FOUND);
}

/*
 * The library's own timeout starts afresh with each byte, so a trickle would never meet it.
 * Returns the milliseconds until the next client's time is up, or -1.
 */
static int cut_off_late_clients(const struct http_server *server)
{
	uint64_t now_ns = clock_monotonic_ns(), next_ns = UINT64_MAX;

	for (const struct client *each = server->clients; each < server->clients + MAX_CLIENTS;
	     each++) {
		bool must_hurry = server->client_count == MAX_CLIENTS && !each->has_asked;
		uint64_t end_ns = each->since_ns +
				  (must_hurry ? CROWDED_PATIENCE_NS
					      : MIN_OF(server->lifetime_ns, MAX_PATIENCE_NS));

		if (each->connection && end_ns > now_ns)
			next_ns = MIN_OF(next_ns, end_ns);
		else if (each->connection)
			shutdown(MHD_get_connection_info(each->connection,
							 MHD_CONNECTION_INFO_CONNECTION_FD)
					 ->connect_fd,
				 SHUT_RDWR);
	}
	return next_ns == UINT64_MAX ? -1 : (int)((next_ns - now_ns) / NS_PER_MS) + 1;
}

static void *run(void *arg)
{
	struct http_server *server = arg;
	struct pollfd watched[] = {
		{ server->stop_event, POLLIN, 0 },
		{ MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN,
		  0 },
	};

	pthread_setname_np(pthread_self(), "http");
	while (!watched[0].revents) {
		MHD_UNSIGNED_LONG_LONG unused;
		int wait_ms;

		server->has_new_room = false;
		MHD_run(server->daemon);
		wait_ms = cut_off_late_clients(server);
		/*
		 * Having no timeouts, the library names one only for work that is left. It starts
		 * to accept again only in the run after the one that made room.
		 */
		if (server->has_new_room || MHD_get_timeout(server->daemon, &unused))
			wait_ms = 0;
		poll(watched, ARRAY_SIZE(watched), wait_ms);
	}
	return NULL;
}

/* Signals have to interrupt the main thread's sleep. */
static int start_thread(struct http_server *server)
{
	sigset_t all, usual;
	int status;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual);
	status = pthread_create(&server->thread, NULL, run, server);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return -status;
}

static void release(struct http_server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	if (server->page)
		MHD_destroy_response(server->page);
	for (size_t i = 0; i < ARRAY_SIZE(notices) && server->notices[i]; i++)
		MHD_destroy_response(server->notices[i]);
	if (server->stop_event >= 0)
		close(server->stop_event);
	pthread_mutex_destroy(&server->lock);
	free(server);
}

static int set_up(struct http_server *server, int listening)
{
	server->stop_event = eventfd(0, EFD_CLOEXEC);
	if (server->stop_event < 0)
		return -errno;
	for (size_t i = 0; i < ARRAY_SIZE(notices); i++) {
		server->notices[i] =
			add_headers(MHD_create_response_from_buffer(strlen(notices[i].text),
								    (void *)notices[i].text,
								    MHD_RESPMEM_PERSISTENT),
				    PLAIN_TEXT);
		if (!server->notices[i])
			return -ENOMEM;
	}
	server->daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, listening,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned int)MAX_CLIENTS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CLIENT_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, note_connection, server, MHD_OPTION_END);
	if (!server->daemon)
		return errno ? -errno : -ENOMEM;
	return start_thread(server);
}

struct http_server *http_start(int listening, uint64_t lifetime_ns, struct error *error)
{
	struct http_server *server = allocate(sizeof(*server));
	int status = -ENOMEM;

	if (server) {
		server->lifetime_ns = lifetime_ns;
		pthread_mutex_init(&server->lock, NULL);
		status = set_up(server, listening);
		if (status == 0)
			return server;
		release(server);
	}
	error_set(error, "cannot start the HTTP server: %s", errno_text(status));
	return NULL;
}

void http_stop(struct http_server *server)
{
	eventfd_write(server->stop_event, 1);
	pthread_join(server->thread, NULL);
	release(server);
}
