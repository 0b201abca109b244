/* SPDX-License-Identifier: MIT */
#include "listener.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "offer.h"
#include "owner_lookup.h"
#include "socket_file.h"

#define MAX_CLIENTS 4096
/* Without a descriptor to accept with, the socket stays ready. */
#define RETRY_MS 100

struct listener {
	const struct options *options;
	struct socket_file file;
	int epoll;
	int stop_event;

	/* The thread's own. */
	struct disposal *disposal;
	struct owner_lookup lookup;

	/* For the rest. Only the thread removes a client that has a connection. */
	pthread_mutex_t lock;
	pthread_cond_t stopped;
	bool is_running;
	struct clients clients;
	struct refusals refusals;
};

static bool has_hung_up(int connection)
{
	return poll(&(struct pollfd){ .fd = connection }, 1, 0) != 0;
}

/* The number of a process that has ended may be another's, which is mostly another user's too. */
static bool is_still_the_peer(const struct client *client, const char *directory)
{
	struct stat status;

	return stat(directory, &status) == 0 && (status.st_uid == client->user || !status.st_uid) &&
	       !has_hung_up(client->connection);
}

static void identify(struct listener *self, struct client *client)
{
	const struct job_identity *identity = &self->lookup.identity;
	char process[32], directory[PATH_MAX];
	struct sysfs_dir files;
	enum owner owner;

	text_format(process, sizeof(process), "/proc/%d", (int)client->pid);
	files = sysfs_dir_under(process, "");
	owner = owner_lookup_find_now(&self->lookup, self->options, (uint32_t)client->pid);
	if (owner == OWNER_UNKNOWN)
		return;
	if (sysfs_read_text(&files, "comm", directory, sizeof(directory)) == 0)
		text_copy(client->command, sizeof(client->command), directory);
	if (!is_still_the_peer(client, process)) {
		client->command[0] = '\0';
		return;
	}
	if (owner != OWNER_IN_JOB)
		return;
	client->job.id = text_duplicate(identity->id);
	client->job.kind = client->job.id ? identity->kind : NULL;
	client->job.origin = identity->origin;
	if (identity->origin.standing >= STANDING_USER)
		client->payer = identity->origin.user;
	client->job.start_ticks = self->lookup.start_ticks;
	if (cgroup_find_directory(identity->cgroup, identity->path_length, directory,
				  sizeof(directory)))
		client->job.directory = text_duplicate(directory);
}

/* A forked copy of the descriptor would keep it in the set. */
static void stop_watching(struct listener *self, const struct client *client)
{
	if (client->connection >= 0)
		epoll_ctl(self->epoll, EPOLL_CTL_DEL, client->connection, NULL);
}

static void drop(struct listener *self, struct client *client)
{
	stop_watching(self, client);
	clients_remove(&self->clients, client);
}

static void refuse(struct listener *self, struct client *client, enum refusal refusal)
{
	refusals_add(&self->refusals, refusal, client->user);
	drop(self, client);
}

static void admit(struct listener *self, struct client *client)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = client };
	struct client *excess;

	if (!clients_add(&self->clients, client))
		return;
	excess = epoll_ctl(self->epoll, EPOLL_CTL_ADD, client->connection, &event)
			 ? client
			 : clients_find_excess(&self->clients, client);
	if (excess)
		refuse(self, excess, REFUSED_CONNECTION);
}

static void accept_one(struct listener *self)
{
	int connection = accept4(self->file.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);
	struct client *client = NULL;

	if (connection < 0) {
		if (errno != EAGAIN)
			poll(&(struct pollfd){ self->stop_event, POLLIN, 0 }, 1, RETRY_MS);
		return;
	}
	pthread_mutex_lock(&self->lock);
	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	    clients_allow_user(&self->clients, peer.uid))
		client = allocate(sizeof(*client));
	if (!client)
		refusals_add(&self->refusals, REFUSED_CONNECTION, peer.uid);
	pthread_mutex_unlock(&self->lock);
	if (!client) {
		connection_close(connection);
		return;
	}
	*client = (struct client){
		.connection = connection, .pid = peer.pid, .user = peer.uid, .payer = peer.uid
	};
	identify(self, client);
	pthread_mutex_lock(&self->lock);
	admit(self, client);
	pthread_mutex_unlock(&self->lock);
}

static void take_offer(struct listener *self, struct client *client)
{
	struct watch_offer offer;
	int status = offer_receive(client->connection, self->disposal, client->payer, &offer,
				   &client->page);

	if (status == 0)
		page_reader_start(&client->reader, &offer, clock_monotonic_ns());
	else if (status == -EPIPE)
		drop(self, client);
	else if (status != -EAGAIN)
		refuse(self, client, REFUSED_OFFER);
}

static void attend_to(struct listener *self, struct client *client)
{
	pthread_mutex_lock(&self->lock);
	if (client->page) {
		/* It has hung up, or sent more than it may. Its page is read once more. */
		stop_watching(self, client);
		connection_close(client->connection);
		client->connection = -1;
	} else {
		take_offer(self, client);
	}
	pthread_mutex_unlock(&self->lock);
}

static void *serve(void *arg)
{
	struct listener *self = arg;

	pthread_setname_np(pthread_self(), "rdma-verbs");
	for (;;) {
		struct epoll_event event;

		/* One at a time, since each may remove the client of the next. */
		if (epoll_wait(self->epoll, &event, 1, -1) != 1)
			continue;
		if (event.data.ptr == &self->stop_event)
			break;
		if (event.data.ptr == &self->file)
			accept_one(self);
		else
			attend_to(self, event.data.ptr);
	}
	pthread_mutex_lock(&self->lock);
	self->is_running = false;
	pthread_cond_signal(&self->stopped);
	pthread_mutex_unlock(&self->lock);
	return NULL;
}

static int watch(struct listener *self, int descriptor, void *tag)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = tag };

	return epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &event);
}

static int start_thread(struct listener *self)
{
	int status;

	self->epoll = epoll_create1(EPOLL_CLOEXEC);
	self->stop_event = eventfd(0, EFD_CLOEXEC);
	if (self->epoll < 0 || self->stop_event < 0 ||
	    watch(self, self->stop_event, &self->stop_event) ||
	    watch(self, self->file.socket, &self->file))
		return -errno;
	self->disposal = disposal_new();
	if (!self->disposal)
		return -ENOMEM;
	self->is_running = true;
	status = thread_start(serve, self);
	if (status)
		self->is_running = false;
	return status;
}

int listener_start(struct listener **started, const struct options *options, const char *path)
{
	struct listener *self = allocate(sizeof(*self));
	int status = self ? socket_file_open(&self->file, path) : -ENOMEM;
	struct rlimit descriptors = { 0 };

	if (status) {
		free(self);
		return status;
	}
	getrlimit(RLIMIT_NOFILE, &descriptors);
	self->clients.limit = MIN_OF(descriptors.rlim_cur / 4, MAX_CLIENTS);
	self->options = options;
	pthread_mutex_init(&self->lock, NULL);
	pthread_cond_init(&self->stopped, NULL);
	status = start_thread(self);
	if (status)
		listener_stop(self);
	else
		*started = self;
	return status;
}

void listener_stop(struct listener *self)
{
	if (!self)
		return;
	pthread_mutex_lock(&self->lock);
	if (self->is_running)
		eventfd_write(self->stop_event, 1);
	while (self->is_running)
		pthread_cond_wait(&self->stopped, &self->lock);
	pthread_mutex_unlock(&self->lock);
	dispose_of_socket(socket_file_remove(&self->file));
	while (!LIST_EMPTY(&self->clients.list))
		drop(self, LIST_FIRST(&self->clients.list));
	disposal_free(self->disposal);
	if (self->stop_event >= 0)
		close(self->stop_event);
	if (self->epoll >= 0)
		close(self->epoll);
	pthread_cond_destroy(&self->stopped);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

size_t listener_visit(struct listener *self, void (*visit)(void *arg, struct client *client),
		      void *arg, struct refusals *refusals)
{
	size_t left = 0;

	pthread_mutex_lock(&self->lock);
	for (struct client *client = LIST_FIRST(&self->clients.list), *next; client;
	     client = next) {
		next = LIST_NEXT(client, link);
		if (!client->page)
			continue;
		visit(arg, client);
		if (client->connection < 0)
			clients_remove(&self->clients, client);
		else
			left++;
	}
	*refusals = self->refusals;
	pthread_mutex_unlock(&self->lock);
	return left;
}
