/* The connection: requests, replies, and the objects that live as long as it does. */
#include "client/lib/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Like errno: a failed gw_connect() has no client to keep its message in. */
struct gw_error *gw_thread_error(void)
{
	static _Thread_local struct gw_error error;
	return &error;
}

const char *gw_last_error(void)
{
	return gw_thread_error()->text;
}

static int explain(int result)
{
	struct gw_error *error = gw_thread_error();
	if (result == -ECONNRESET)
		return gw_fail(error, result, "the daemon has closed the connection");
	if (result == -EMSGSIZE)
		return gw_fail(error, result, "the request is over the limit of %d bytes",
			       GW_WIRE_MAX_BYTES);
	return result ? gw_fail(error, result, "cannot talk to the daemon: %s", strerror(-result))
		      : 0;
}

int gw_send(gw_client *client, const struct gw_wire_message *message)
{
	return explain(gw_wire_send(client->socket, message, 0));
}

int gw_receive(gw_client *client)
{
	struct gw_wire_message *message = &client->reply;
	int result = gw_wire_receive(client->socket, &client->packet, message, 0);
	/* Reported once, ahead of what the daemon did send, if it closed with ours unread. */
	if (result == -ECONNRESET)
		result = gw_wire_receive(client->socket, &client->packet, message, 0);
	if (!result && message->op == GW_WIRE_ENDED)
		result = gw_note_ended(client, message);
	return explain(result);
}

int gw_request(gw_client *client, const struct gw_wire_message *request)
{
	if (gw_wire_version_of(request->op) > client->version)
		return gw_fail(gw_thread_error(), -EPROTO,
			       "the daemon is too old for this call: it speaks version %u of the "
			       "protocol, and this needs %u",
			       client->version, gw_wire_version_of(request->op));
	int result = gw_send(client, request);
	while (!result && !(result = gw_receive(client)) && client->reply.op != GW_WIRE_REPLY)
		continue;
	if (result)
		return result;
	struct gw_wire_reply *reply = &client->reply.reply;
	reply->text[sizeof(reply->text) - 1] = '\0';
	return reply->result ? gw_fail(gw_thread_error(), reply->result, "%s", reply->text) : 0;
}

static int dial(gw_client *client, const char *path)
{
	struct gw_error *error = gw_thread_error();
	struct sockaddr_un address;
	int result = gw_wire_address(path, &address, error);
	if (result)
		return result;
	client->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (client->socket < 0 ||
	    connect(client->socket, (struct sockaddr *)&address, sizeof(address)) < 0)
		return gw_fail_errno(error, "cannot reach givewayd at %s", path);
	client->version = GW_WIRE_FIRST_VERSION;
	result = gw_request(client, &(struct gw_wire_message){ .op = GW_WIRE_HELLO,
							       .hello.version = client->version });
	if (result)
		return result;
	client->version = client->reply.reply.handle;
	snprintf(client->device, sizeof(client->device), "%s", client->reply.reply.text);
	return 0;
}

int gw_connect(const char *socket_path, gw_client **client)
{
	const char *path = socket_path ? socket_path : getenv("GIVEWAY_SOCKET");
	gw_client *made = calloc(1, sizeof(*made));
	if (!made)
		return gw_fail_memory(gw_thread_error());
	made->socket = -1;
	gw_list_init(&made->objects);
	int result = dial(made, socket_path || (path && *path) ? path : GW_SYSTEM_SOCKET);
	if (result)
		gw_disconnect(made);
	else
		*client = made;
	return result;
}

static void free_object(struct gw_object *object)
{
	if (object->mapping)
		munmap(object->mapping, object->bytes);
	free(object);
}

void gw_disconnect(gw_client *client)
{
	if (!client)
		return;
	if (client->socket >= 0)
		close(client->socket);
	gw_list_for_each_safe(struct gw_object, object, &client->objects, link)
		free_object(object);
	free(client->params);
	free(client);
}

int gw_fd(const gw_client *client)
{
	return client->socket;
}

const char *gw_device_name(const gw_client *client)
{
	return client->device;
}

void *gw_make_object(gw_client *client, const struct gw_wire_message *request, size_t size,
		     int *result)
{
	struct gw_object *object = calloc(1, size);
	*result = object ? gw_request(client, request) : gw_fail_memory(gw_thread_error());
	if (*result) {
		free(object);
		return NULL;
	}
	object->client = client;
	object->handle = client->reply.reply.handle;
	gw_list_append(&client->objects, &object->link);
	return object;
}

/* It can fail only if the daemon has gone, and its objects with it. Clean-up keeps the message. */
void gw_destroy_object(struct gw_object *object)
{
	struct gw_error last = *gw_thread_error();
	gw_request(object->client, &(struct gw_wire_message){ .op = GW_WIRE_DESTROY,
							      .handle.handle = object->handle });
	*gw_thread_error() = last;
	gw_list_remove(&object->link);
	free_object(object);
}

int gw_read_options(void *ours, size_t our_size, const void *theirs, size_t first_size)
{
	size_t size = *(const size_t *)theirs;
	if (size < first_size || size > GW_WIRE_MAX_BYTES)
		return gw_fail(gw_thread_error(), -EINVAL,
			       "the options' size is %zu: set it to their sizeof", size);
	for (size_t i = our_size; i < size; i++)
		if (((const char *)theirs)[i])
			return gw_fail(gw_thread_error(), -E2BIG,
				       "an option is set that is newer than this library");
	memset(ours, 0, our_size);
	memcpy(ours, theirs, GW_MIN(size, our_size));
	return 0;
}
