/* rig.h: a softgpu with a stream and some mapped memory, and short ways to write kernels for it. */
#ifndef GW_TESTS_SOFTGPU_RIG_H
#define GW_TESTS_SOFTGPU_RIG_H

#include "kernels/softgpu/softgpu.h"
#include "tests/support/test.h"

#define RIG_WORDS 16384
#define RIG_HEADER ".version 8.0 .target sm_80 .address_size 64 "
#define RIG_OLD_HEADER ".version 6.0 .target sm_52 .address_size 64 "
#define RIG_STEPPED(n) ((struct gw_softgpu_options){ .stepped = true, .seed = (n) })
#define RIG_THREADED ((struct gw_softgpu_options){ .stepped = false })

struct rig {
	struct gw_device *device;
	struct gw_cu_stream *stream;
	uint64_t *words; /* pinned, and zeroed */
	uint64_t address;
	struct gw_error error;
};

/* Two SMs of 1024 threads, 64K registers and 100 KiB; six priorities and four channels. */
struct gw_gpu rig_gpu(void);

struct rig rig_open(struct gw_softgpu_options options);
struct rig rig_open_gpu(struct gw_gpu gpu, struct gw_softgpu_options options);
void rig_close(struct rig *rig);

/* What describe() says. */
const char *rig_why(struct rig *rig, int result);

#define rig_must(rig, call, ...) \
	assert_ok(GW_TRY((rig)->device, &(rig)->error, call, __VA_ARGS__), &(rig)->error)

/* Compiles and loads a module. Returns the first failure, for rig_why(). */
int rig_load(struct rig *rig, const char *ptx, struct gw_cu_module **module);

/*
 * A kernel `k` whose line 1 is the body's. It has registers %p<8>, %h<8>, %r<16> and %rd<16>, with
 * %tid.x in %r0, the launch's tag in %r15, the address of words[0] in %rd0 and of words[%tid.x] in
 * %rd1. Each of `globals`, `tuning` and `header` is one line, or NULL.
 */
struct rig_source {
	const char *body, *globals, *tuning, *header;
};

int rig_try_kernel(struct rig *rig, struct rig_source source, struct gw_cu_function **function);
struct gw_cu_function *rig_build(struct rig *rig, struct rig_source source);
#define rig_kernel(rig, ...) rig_build(rig, (struct rig_source){ .body = __VA_ARGS__ })

struct rig_shape {
	uint32_t blocks, threads, shared, tag;
};

int rig_launch(struct rig *rig, struct gw_cu_stream *stream, struct gw_cu_function *function,
	       struct rig_shape shape);

/* Runs one block on a stepped device. Returns how it ended, and fails the test if it does not. */
int rig_try_run(struct rig *rig, struct gw_cu_function *function, uint32_t threads);
void rig_run(struct rig *rig, struct gw_cu_function *function, uint32_t threads);

/* Two warps must end in this fault under several interleavings, with both texts in its message. */
void rig_expect_fault(struct rig_source source, int result, const char *where, const char *what);

/*
 * Each thread's %rd5 at the end must be first + step * thread. %rd2 starts as the thread's number.
 */
void rig_expect(struct rig_source source, uint32_t threads, uint64_t first, uint64_t step);
#define EXPECT(threads, first, step, ...) \
	rig_expect((struct rig_source){ .body = __VA_ARGS__ }, threads, first, step)

#endif
