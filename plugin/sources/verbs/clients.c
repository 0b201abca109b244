/* SPDX-License-Identifier: MIT */
#include "clients.h"

#include <stdlib.h>
#include <string.h>

#include "offer.h"

static size_t limit_for_one(const struct clients *clients)
{
	return clients->limit - clients->limit / 4;
}

static struct account *account_of_user(const struct clients *clients, uid_t user)
{
	const struct client *client;

	LIST_FOREACH(client, &clients->list, link)
		if (client->payer == user)
			return client->of_user;
	return NULL;
}

static struct account *account_of_job(const struct clients *clients, const struct client_job *job)
{
	const struct client *client;

	LIST_FOREACH(client, &clients->list, link)
		if (client->of_job && strcmp(client->job.id, job->id) == 0 &&
		    strcmp(client->job.kind, job->kind) == 0 &&
		    client->job.origin.standing == job->origin.standing &&
		    client->job.origin.user == job->origin.user)
			return client->of_job;
	return NULL;
}

static struct account *account_join(struct account *account)
{
	if (!account)
		account = allocate(sizeof(*account));
	if (account)
		account->clients++;
	return account;
}

static void account_leave(struct account *account)
{
	if (account && --account->clients == 0)
		free(account);
}

bool clients_allow_user(const struct clients *clients, uid_t user)
{
	const struct account *account = account_of_user(clients, user);

	return !account || account->clients < limit_for_one(clients);
}

bool clients_add(struct clients *clients, struct client *client)
{
	client->of_user = account_join(account_of_user(clients, client->payer));
	if (client->job.kind)
		client->of_job = account_join(account_of_job(clients, &client->job));
	LIST_INSERT_HEAD(&clients->list, client, link);
	clients->count++;
	if (client->of_user && (client->of_job || !client->job.kind))
		return true;
	clients_remove(clients, client);
	return false;
}

static size_t share_of(const struct client *client)
{
	return MAX_OF(client->of_user->clients, client->of_job ? client->of_job->clients : 0);
}

struct client *clients_find_excess(const struct clients *clients, struct client *newcomer)
{
	struct client *greediest = newcomer, *client;

	if (share_of(newcomer) > limit_for_one(clients))
		return newcomer;
	if (clients->count <= clients->limit)
		return NULL;
	LIST_FOREACH(client, &clients->list, link)
		if (share_of(client) > share_of(greediest))
			greediest = client;
	return greediest;
}

void clients_remove(struct clients *clients, struct client *client)
{
	LIST_REMOVE(client, link);
	clients->count--;
	account_leave(client->of_user);
	account_leave(client->of_job);
	if (client->connection >= 0)
		connection_close(client->connection);
	page_unmap(client->page);
	free(client->job.id);
	free(client->job.directory);
	free(client);
}
