/*
 * giveway.h: runs CUDA kernels through givewayd, by priority and deadline.
 *
 * A task is a recorded list of copies and launches; a job is one run of it. A task's jobs run in
 * the order in which they were submitted.
 *
 * Functions return 0 or a negative errno value, after which gw_last_error() names the cause. They
 * set their results only on success. Use a client, and everything made from it, from one thread at
 * a time. Times are CLOCK_MONOTONIC nanoseconds. A call that is newer than the daemon fails with
 * -EPROTO, and the client stays usable.
 *
 * A struct that starts with `size` may grow: set that to its sizeof, and zero what you do not use.
 */
#ifndef GIVEWAY_H
#define GIVEWAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GW_MAX_PRIORITY 99
#define GW_MAX_TASK_NAME 63
#define GW_FOREVER INT64_C(-1)

typedef struct gw_client gw_client;
typedef struct gw_module gw_module;
typedef struct gw_buffer gw_buffer;
typedef struct gw_task gw_task;
typedef struct gw_job gw_job;

/* Of the calling thread's last failure, until its next. */
const char *gw_last_error(void);

/*
 * A NULL path is $GIVEWAY_SOCKET, or else the system's socket. Fails with -ENOENT or -ECONNREFUSED
 * if no daemon is there, or -EPROTO if it is too old. Once a daemon has gone, calls on its clients
 * fail with -ECONNRESET.
 */
int gw_connect(const char *socket_path, gw_client **client);

/* Stops the client's jobs, and frees everything made from it. Accepts NULL. */
void gw_disconnect(gw_client *client);

/*
 * For your own event loop: when it is readable, a job may have ended. Any call on the client may
 * read it, so ask gw_wait() with a timeout of 0 about each job before you sleep on it.
 */
int gw_fd(const gw_client *client);

/* What runs the kernels: a GPU's name, or "softgpu". Valid until gw_disconnect(). */
const char *gw_device_name(const gw_client *client);

/*
 * Loads PTX, as nvcc -ptx writes it, or a cubin or fatbin, whose kernels are all opaque. Fails with
 * -EINVAL and the line of bad PTX, -ENOTSUP for machine code on softgpu, or -ETIMEDOUT if urgent
 * work left the daemon no gap to load it in. Load before the deadlines start.
 */
int gw_module_load(gw_client *client, const char *ptx, size_t length, gw_module **module);
int gw_module_load_file(gw_client *client, const char *path, gw_module **module);

struct gw_source {
	const char *name; /* for messages; may be NULL */
	const char *ptx;
	size_t length;
};

/* Link several files of PTX, as nvcc -ptx -rdc=true writes them, and load them as one module. */
int gw_module_link(gw_client *client, const struct gw_source *sources, size_t count,
		   gw_module **module);
int gw_module_load_files(gw_client *client, const char *const *paths, size_t count,
			 gw_module **module);

/* Tasks that use it, and its variables, keep it loaded for as long as they need. Accepts NULL. */
void gw_module_unload(gw_module *module);

enum gw_kernel_class {
	GW_KERNEL_SLICED,  /* its blocks can be evicted */
	GW_KERNEL_GUARDED, /* blocks that have started must finish */
	GW_KERNEL_OPAQUE,  /* the whole launch must finish */
};

struct gw_param {
	uint32_t offset, size;
	char type; /* 'i'nteger or pointer, 'f'loating, or 'b'ytes: a struct, or not stated */
};

struct gw_kernel_info {
	size_t size;
	enum gw_kernel_class kernel_class;
	const char *reason; /* why it is not sliced, or "" */
	uint32_t param_count;
	const struct gw_param *params;
};

/*
 * A kernel is named by its mangled name, or by its plain name if only one has that: otherwise
 * -ENOENT or -ENOTUNIQ. The pointers in `info` last until the next call on the client.
 */
int gw_kernel_describe(gw_module *module, const char *kernel, struct gw_kernel_info *info);

enum gw_buffer_kind {
	GW_BUFFER_DEVICE, /* the GPU's memory */
	GW_BUFFER_SHARED, /* host memory, which both you and the GPU can reach */
};

/* It starts zeroed. Fails with -ENOMEM, or for a shared one -ETIMEDOUT, as a module does. */
int gw_buffer_create(gw_client *client, enum gw_buffer_kind kind, size_t bytes, gw_buffer **buffer);

/*
 * A __device__ or __constant__ variable, named as a kernel is, as a device buffer: read it, write
 * it, or copy it in a task. gw_buffer_destroy() frees the handle, and leaves the variable as it is.
 */
int gw_module_variable(gw_module *module, const char *name, gw_buffer **buffer);

size_t gw_buffer_size(const gw_buffer *buffer);

/*
 * Like cudaMemcpy(), these first wait until all the client's jobs have ended; their outcomes are
 * kept for gw_wait(). Fail with -ERANGE, having copied nothing. They disturb no other client's
 * jobs, but have no priority: where time matters, copy in a task.
 */
int gw_buffer_write(gw_buffer *buffer, size_t offset, const void *data, size_t bytes);
int gw_buffer_read(gw_buffer *buffer, size_t offset, void *data, size_t bytes);

/* To pass to kernels, also inside structs and other buffers. */
uint64_t gw_buffer_address(const gw_buffer *buffer);

/* Your view of a shared buffer; NULL for a device buffer. Leave it alone while a job uses it. */
void *gw_buffer_data(const gw_buffer *buffer);

/* Its memory is reused once the jobs submitted so far have ended. Accepts NULL. */
void gw_buffer_destroy(gw_buffer *buffer);

enum gw_task_flags {
	GW_TASK_EXCLUSIVE = 1 << 0, /* evict all lower work, not just enough to fit */
	GW_TASK_MAX_WAIT = 1 << 1,  /* max_wait_ns is set */
};

struct gw_task_options {
	size_t size;
	const char *name;    /* what the history knows it by */
	uint32_t priority;   /* 0 to GW_MAX_PRIORITY; higher goes first */
	uint32_t flags;	     /* enum gw_task_flags */
	int64_t deadline_ns; /* from each submission; 0 for none */
	/*
	 * How long a job may wait for room; 0 is as fast as can be. Without the flag, half its
	 * slack.
	 */
	int64_t max_wait_ns;
};

int gw_task_create(gw_client *client, const struct gw_task_options *options, gw_task **task);

/* Cancels its jobs, which must still be waited for. Accepts NULL. */
void gw_task_destroy(gw_task *task);

struct gw_dim3 {
	uint32_t x, y, z;
};

/*
 * These add a step, and fail with -EBUSY while the task has jobs. `args` is as for
 * cuLaunchKernel(): a pointer to each argument's value, which is copied now.
 */
int gw_task_add_launch(gw_task *task, gw_module *module, const char *kernel, struct gw_dim3 grid,
		       struct gw_dim3 block, uint32_t shared_bytes, void **args);

/* From a shared buffer to a device buffer, or the other way. */
int gw_task_add_copy(gw_task *task, gw_buffer *to, size_t to_offset, gw_buffer *from,
		     size_t from_offset, size_t bytes);

struct gw_submit_options {
	size_t size;
	uint64_t tag; /* yours, such as a frame number: it comes back, and is in the history */
};

/* Does not wait for the daemon. `options` may be NULL. Fails with -EAGAIN past 1,024 jobs. */
int gw_submit(gw_task *task, const struct gw_submit_options *options, gw_job **job);

enum gw_result {
	GW_DONE, /* in time, or it had no deadline */
	GW_LATE,
	GW_FAILED,
	GW_CANCELLED,
};

struct gw_outcome {
	size_t size;
	enum gw_result result;
	uint64_t job_id; /* in the history */
	uint64_t tag;
	/* 0 for a deadline that it did not have, or a phase that it was not seen to reach. */
	int64_t deadline_ns, submitted_ns, received_ns, launched_ns, started_ns, finished_ns;
	uint64_t blocks_drained, blocks_flushed, blocks_switched; /* its own, that were evicted */
	char reason[512]; /* why it failed or was cancelled */
};

/*
 * Returns 0 once the job has ended, however it ended: its buffers are then free, and the handle is
 * spent. After -ETIMEDOUT, or any other failure, the handle is still yours. The timeout may be
 * GW_FOREVER, and `outcome` may be NULL.
 */
int gw_wait(gw_job *job, int64_t timeout_ns, struct gw_outcome *outcome);

/* "done", "late", "failed" or "cancelled". */
const char *gw_result_name(enum gw_result result);

#ifdef __cplusplus
}
#endif

#endif
