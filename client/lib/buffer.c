#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/client.h"

/* Sealed, so that the daemon can be sure that it will not shrink under the GPU. */
static int create_shared(size_t bytes, void **mapping)
{
	int fd = memfd_create("giveway-buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd >= 0 && ftruncate(fd, (off_t)bytes) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
	    (*mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) != MAP_FAILED)
		return fd;
	int result =
		gw_fail_errno(gw_thread_error(), "cannot make a shared buffer of %zu bytes", bytes);
	if (fd >= 0)
		close(fd);
	return result;
}

int gw_buffer_create(gw_client *client, enum gw_buffer_kind kind, size_t bytes, gw_buffer **buffer)
{
	bool shared = kind == GW_BUFFER_SHARED;
	struct gw_wire_message request = { .op = GW_WIRE_CREATE_BUFFER,
					   .buffer = { .bytes = bytes, .shared = shared },
					   .has_fd = shared };
	void *mapping = NULL;
	if (!shared && kind != GW_BUFFER_DEVICE)
		return gw_fail(gw_thread_error(), -EINVAL, "%d is not a kind of buffer", (int)kind);
	if (!bytes)
		return gw_fail(gw_thread_error(), -EINVAL, "a buffer needs at least one byte");
	if (shared && (request.fd = create_shared(bytes, &mapping)) < 0)
		return request.fd;

	int result;
	gw_buffer *made = gw_make_object(client, &request, sizeof(*made), &result);
	if (shared)
		close(request.fd);
	if (!made) {
		if (mapping)
			munmap(mapping, bytes);
		return result;
	}
	made->object.mapping = mapping;
	made->object.bytes = bytes;
	made->address = client->reply.reply.address;
	*buffer = made;
	return 0;
}

int gw_module_variable(gw_module *module, const char *name, gw_buffer **buffer)
{
	gw_client *client = module->object.client;
	struct gw_wire_message request = { .op = GW_WIRE_FIND_VARIABLE,
					   .handle.handle = module->object.handle,
					   .tail = name,
					   .tail_bytes = strlen(name) };
	int result;
	gw_buffer *made = gw_make_object(client, &request, sizeof(*made), &result);
	if (!made)
		return result;
	made->object.bytes = client->reply.reply.bytes;
	made->address = client->reply.reply.address;
	*buffer = made;
	return 0;
}

size_t gw_buffer_size(const gw_buffer *buffer)
{
	return buffer->object.bytes;
}

static int transfer(gw_buffer *buffer, enum gw_wire_op op, size_t offset, char *data, size_t bytes)
{
	gw_client *client = buffer->object.client;
	struct gw_wire_message request = {
		.op = op,
		.transfer = { .buffer = buffer->object.handle, .offset = offset, .bytes = bytes }
	};
	int result = gw_await_jobs(client);
	while (!result) {
		size_t piece = GW_MIN(request.transfer.bytes, GW_WIRE_PIECE);
		request.tail = data;
		request.tail_bytes = op == GW_WIRE_WRITE ? piece : 0;
		result = gw_request(client, &request);
		if (!result && op == GW_WIRE_READ && piece)
			memcpy(data, client->reply.tail, GW_MIN(piece, client->reply.tail_bytes));
		if (!(request.transfer.bytes -= piece))
			break;
		request.transfer.offset += piece;
		data += piece;
	}
	return result;
}

int gw_buffer_write(gw_buffer *buffer, size_t offset, const void *data, size_t bytes)
{
	return transfer(buffer, GW_WIRE_WRITE, offset, (char *)data, bytes);
}

int gw_buffer_read(gw_buffer *buffer, size_t offset, void *data, size_t bytes)
{
	return transfer(buffer, GW_WIRE_READ, offset, data, bytes);
}

uint64_t gw_buffer_address(const gw_buffer *buffer)
{
	return buffer->address;
}

void *gw_buffer_data(const gw_buffer *buffer)
{
	return buffer->object.mapping;
}

void gw_buffer_destroy(gw_buffer *buffer)
{
	if (buffer)
		gw_destroy_object(&buffer->object);
}
