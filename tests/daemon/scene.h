/* scene.h: clients of a test's daemon that run the kernels of shapes.cu, or others like them. */
#ifndef GW_TESTS_SCENE_H
#define GW_TESTS_SCENE_H

#include "tests/support/daemon.h"

enum {
	SCENE_THREADS = 256
};

struct actor {
	gw_client *client;
	gw_module *module;
	gw_buffer *shared, *device; /* a word for each thread */
	uint32_t *words;	    /* the shared buffer */
	size_t bytes;
	uint32_t blocks;
};

/* Its words start as seeded even numbers. */
struct actor actor_join(const struct test_daemon *daemon, uint32_t blocks);
struct actor actor_join_with(const struct test_daemon *daemon, uint32_t blocks, const char *module);
void actor_reset(const struct actor *actor);

gw_buffer *actor_variable(const struct actor *actor, const char *name);
uint32_t scene_word(gw_buffer *buffer, size_t index);

/* Blocks that fill the daemon's GPU so many times over. */
uint32_t scene_full(const struct test_daemon *daemon, uint32_t times);

gw_task *actor_task(const struct actor *actor, const char *name, uint32_t priority,
		    int64_t deadline_ns);

/* kernel(the buffer, n), over all the actor's blocks. */
void actor_launch(const struct actor *actor, gw_task *task, const char *kernel, gw_buffer *buffer,
		  uint32_t n);

/* The same on the device buffer, between a copy in and a copy out. */
void actor_round_trip(const struct actor *actor, gw_task *task, const char *kernel, uint32_t n);

gw_job *scene_submit(gw_task *task);
struct gw_outcome scene_wait(gw_job *job);

/* Urgent jobs come one after another for as long as the background job lasts. */
struct gw_outcome scene_run_disturbed(gw_task *background, gw_task *urgent);

/* Starts kernel(the shared buffer, 0), and returns once that has made the first word odd. */
gw_job *actor_start(const struct actor *actor, gw_task *task, const char *kernel);

/* Starts a job that fills the GPU and never ends, and returns once it is running. */
gw_job *actor_hog(const struct actor *actor, gw_task *task);

#endif
