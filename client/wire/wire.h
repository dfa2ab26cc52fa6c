/*
 * wire.h: the messages between libgiveway and givewayd, one to a SOCK_SEQPACKET packet.
 *
 * A packet is a header, the op's struct, and for some ops a tail. Structs grow only at their ends,
 * and the header says how much was sent, so a receiver zeroes what an older sender left out.
 * Each request but SUBMIT gets one REPLY, and a client has at most one outstanding. Each SUBMIT
 * gets one ENDED, at any later time.
 *
 * HELLO gives the least version that the client can do with, and its reply the daemon's own.
 * A daemon drops a client that sends an op of a later version.
 */
#ifndef GW_WIRE_WIRE_H
#define GW_WIRE_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#include "policy/base/error.h"

#define GW_WIRE_FIRST_VERSION 1
#define GW_WIRE_VERSION 2
#define GW_WIRE_MAX_BYTES 65536
#define GW_WIRE_PIECE 61440   /* the most that one READ or WRITE moves */
#define GW_WIRE_MAX_JOBS 1024 /* of one client, from SUBMIT to ENDED */
#define GW_WIRE_MAX_PRIORITY 99
#define GW_WIRE_MAX_NAME 63
#define GW_SYSTEM_SOCKET "/run/giveway/giveway.sock"

enum gw_wire_op {
	GW_WIRE_HELLO = 1,
	GW_WIRE_REPLY,
	GW_WIRE_LOAD_MODULE,   /* with a memfd, sealed against all change */
	GW_WIRE_FIND_KERNEL,   /* tail: its name. Reply's tail: gw_wire_param[] */
	GW_WIRE_CREATE_BUFFER, /* for a shared one, with a memfd sealed against resizing */
	GW_WIRE_CREATE_TASK,
	GW_WIRE_ADD_LAUNCH, /* tail: the arguments, then the kernel's name */
	GW_WIRE_ADD_COPY,
	GW_WIRE_DESTROY,
	GW_WIRE_SUBMIT,
	GW_WIRE_ENDED,
	GW_WIRE_STATUS, /* reply's tail: gw_wire_status, then gw_wire_task_status[] */
	/* Version 2 */
	GW_WIRE_LINK_MODULE,   /* like LOAD_MODULE, with the files end to end */
	GW_WIRE_FIND_VARIABLE, /* tail: its name. Makes a buffer */
	GW_WIRE_WRITE,	       /* tail: the first piece */
	GW_WIRE_READ,	       /* reply's tail: the first piece */
	GW_WIRE_OPS
};

struct gw_wire_header {
	uint32_t op;
	uint32_t bytes; /* of the struct */
};

struct gw_wire_hello {
	uint32_t version, unused;
};

struct gw_wire_reply {
	int32_t result;	 /* 0 or a negative errno value */
	uint32_t handle; /* of what was made; a kernel's class; the daemon's version */
	uint64_t address;
	char text[GW_ERROR_BYTES]; /* the error; why a kernel is not sliced; the device's name */
	uint64_t bytes;		   /* of a buffer */
};

/* For LOAD_MODULE, FIND_KERNEL, FIND_VARIABLE, DESTROY and STATUS. */
struct gw_wire_handle {
	uint32_t handle, unused;
};

/* Tail: each file's length as a uint64_t, then each one's name and a NUL. */
struct gw_wire_link {
	uint32_t files, unused;
};

enum gw_wire_class {
	GW_WIRE_SLICED,
	GW_WIRE_GUARDED,
	GW_WIRE_OPAQUE,
};

struct gw_wire_param {
	uint32_t offset, bytes;
	uint32_t type; /* 'i', 'f' or 'b' */
};

struct gw_wire_buffer {
	uint64_t bytes;
	uint32_t shared, unused;
};

/* All that is left to move, so that a span out of range fails before its first piece. */
struct gw_wire_transfer {
	uint32_t buffer, unused;
	uint64_t offset, bytes;
};

struct gw_wire_task {
	char name[GW_WIRE_MAX_NAME + 1];
	uint32_t priority, exclusive;
	int64_t deadline_ns; /* 0: none */
	int64_t max_wait_ns; /* -1: half the slack */
};

struct gw_wire_launch {
	uint32_t task, module;
	uint32_t grid[3], block[3];
	uint32_t shared, argument_bytes;
};

struct gw_wire_copy {
	uint32_t task, to, from, unused;
	uint64_t to_offset, from_offset, bytes;
};

struct gw_wire_submit {
	uint32_t task;
	uint32_t slot; /* any below GW_WIRE_MAX_JOBS that the client is not using */
	uint64_t tag;
	int64_t submitted_ns;
};

enum gw_wire_result {
	GW_WIRE_DONE,
	GW_WIRE_LATE,
	GW_WIRE_FAILED,
	GW_WIRE_CANCELLED,
};

/* Tail: the reason, if it failed or was cancelled. */
struct gw_wire_ended {
	uint32_t slot;
	uint32_t result; /* enum gw_wire_result */
	uint64_t id, tag;
	int64_t deadline_ns, submitted_ns, received_ns, launched_ns, started_ns, finished_ns;
	uint64_t drained, flushed, switched;
};

struct gw_wire_status {
	uint32_t bytes, task_bytes; /* of this struct, and of each that follows it */
	char version[16], device[128], profile[32], db[4096];
	uint32_t pid, sms;
	int64_t uptime_ns;
	uint32_t clients, modules, buffers, tasks; /* the list of tasks is cut to fit the packet */
	uint64_t jobs_in_hand, jobs_ended;
	uint64_t device_bytes, shared_bytes, limit_bytes;
	uint64_t records_pending, records_dropped;
	char history_error[GW_ERROR_BYTES];
};

struct gw_wire_task_status {
	char name[64], client[32];
	uint32_t pid, priority;
	int64_t deadline_ns;
	uint64_t in_hand, jobs, missed;
};

struct gw_wire_message {
	enum gw_wire_op op;
	union {
		struct gw_wire_hello hello;
		struct gw_wire_reply reply;
		struct gw_wire_handle handle;
		struct gw_wire_link link;
		struct gw_wire_buffer buffer;
		struct gw_wire_transfer transfer;
		struct gw_wire_task task;
		struct gw_wire_launch launch;
		struct gw_wire_copy copy;
		struct gw_wire_submit submit;
		struct gw_wire_ended ended;
	};
	const void *tail;
	size_t tail_bytes;
	bool has_fd;
	int fd;
};

static inline uint32_t gw_wire_version_of(enum gw_wire_op op)
{
	return op < GW_WIRE_LINK_MODULE ? 1 : 2;
}

/* Each returns 0 or a negative errno value. `flags` are those of send() and recv(). */

int gw_wire_address(const char *path, struct sockaddr_un *address, struct gw_error *error);

/* -EMSGSIZE if it is over GW_WIRE_MAX_BYTES. */
int gw_wire_send(int socket, const struct gw_wire_message *message, int flags);

/*
 * The tail is left in `buffer`, aligned to 8 and with a NUL after it; a descriptor is the
 * caller's to close. -ECONNRESET at the end of the stream, -EBADMSG for a malformed packet.
 */
struct gw_wire_packet {
	_Alignas(8) char bytes[GW_WIRE_MAX_BYTES + 1];
};
int gw_wire_receive(int socket, struct gw_wire_packet *buffer, struct gw_wire_message *message,
		    int flags);

#endif
