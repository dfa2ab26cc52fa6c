/* client.h: what the parts of libgiveway share. The `giveway` command also asks for status here. */
#ifndef GW_LIB_CLIENT_H
#define GW_LIB_CLIENT_H

#include "client/lib/giveway.h"
#include "client/wire/wire.h"
#include "policy/base/list.h"

/* giveway.h has to stand alone, so it has its own names for the wire's values. */
#define GW_SAME(name, wire) _Static_assert((int)(name) == (int)(wire), #name " differs from " #wire)
GW_SAME(GW_MAX_PRIORITY, GW_WIRE_MAX_PRIORITY);
GW_SAME(GW_MAX_TASK_NAME, GW_WIRE_MAX_NAME);
GW_SAME(GW_DONE, GW_WIRE_DONE);
GW_SAME(GW_LATE, GW_WIRE_LATE);
GW_SAME(GW_FAILED, GW_WIRE_FAILED);
GW_SAME(GW_CANCELLED, GW_WIRE_CANCELLED);
GW_SAME(GW_KERNEL_SLICED, GW_WIRE_SLICED);
GW_SAME(GW_KERNEL_GUARDED, GW_WIRE_GUARDED);
GW_SAME(GW_KERNEL_OPAQUE, GW_WIRE_OPAQUE);

/* The start of a module, buffer or task. */
struct gw_object {
	struct gw_link link;
	gw_client *client;
	uint32_t handle;
	void *mapping; /* a shared buffer's */
	size_t bytes;
};

struct gw_module {
	struct gw_object object;
};

struct gw_buffer {
	struct gw_object object;
	uint64_t address;
};

struct gw_task {
	struct gw_object object;
};

struct gw_job {
	gw_client *client;
	gw_job *next_spare;
	bool ended;
	struct gw_outcome outcome;
};

struct gw_client {
	int socket;
	uint32_t version; /* the daemon's */
	char device[128];
	struct gw_link objects;
	struct gw_wire_message reply; /* the latest; its tail is in `packet` */
	struct gw_wire_packet packet;
	struct gw_param *params; /* of the kernel last described */
	/* Made with the client, so that submitting never allocates. */
	gw_job *spare_jobs;
	uint32_t jobs_touched;
	gw_job jobs[GW_WIRE_MAX_JOBS];
};

/* The calling thread's, for gw_fail(). */
struct gw_error *gw_thread_error(void);

/* Sends, and for gw_request() waits for client->reply and returns its result. */
int gw_send(gw_client *client, const struct gw_wire_message *message);
int gw_request(gw_client *client, const struct gw_wire_message *request);

/* Waits for one message, which goes to its job or to client->reply. */
int gw_receive(gw_client *client);

/* Asks the daemon to make something, and returns a zeroed object of `size` for it, or NULL. */
void *gw_make_object(gw_client *client, const struct gw_wire_message *request, size_t size,
		     int *result);
void gw_destroy_object(struct gw_object *object);

/* The size that a struct had when `member` was its last. */
#define GW_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/* Fills a whole struct from one that a caller of any age gave. */
int gw_read_options(void *ours, size_t our_size, const void *theirs, size_t first_size);

/* job.c */
int gw_await_jobs(gw_client *client); /* all of them, without spending their handles */
int gw_note_ended(gw_client *client, const struct gw_wire_message *message);

#endif
