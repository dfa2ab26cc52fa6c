// What C++ has beyond straight code. Each kernel writes one word for each thread.
#ifndef __NVCC__
extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ void *malloc(unsigned long);
extern "C" __device__ void free(void *);
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *,
					unsigned long);
#define assert(truth) ((truth) ? (void)0 : __assertfail(#truth, __FILE__, __LINE__, "", 1))
#define __noinline__ __attribute__((noinline))
#else
#include <assert.h>
#include <stdio.h>
#endif

typedef unsigned long long word;

struct Steps {
	int taken[5];
};

// By value, so each level has a copy, which the next one is also given a pointer into.
static __device__ __noinline__ word climb(unsigned height, Steps steps, int *calls)
{
	++*calls;
	steps.taken[height % 5] = 0;
	if (height < 2)
		return height;
	word ways = climb(height - 1, steps, &steps.taken[height % 5]) +
		    climb(height - 2, steps, &steps.taken[height % 5]);
	return ways + steps.taken[height % 5] - 2;
}

extern "C" __global__ void fibonacci(word *out)
{
	int calls = 0;
	out[threadIdx.x] = climb(threadIdx.x % 9, Steps{}, &calls);
}

struct Shape {
	unsigned side;
	__device__ virtual word size() const = 0;
	__device__ void *operator new(unsigned long bytes)
	{
		return malloc(bytes);
	}
};

struct Square : Shape {
	__device__ word size() const override
	{
		return side * side;
	}
};

struct Cube : Square {
	__device__ word size() const override
	{
		return side * Square::size();
	}
};

extern "C" __global__ void shapes(word *out)
{
	__shared__ Shape *all[64];
	Shape *own = all[threadIdx.x] = threadIdx.x % 3 ? new Square : new Cube;
	own->side = threadIdx.x;
	__syncthreads();
	out[threadIdx.x ^ 33] = all[threadIdx.x ^ 33]->size();
	__syncthreads();
	free(own);
}

extern "C" __global__ void complain(word *)
{
	if (threadIdx.x == 40)
		printf("%s %c %u: %.1f of %lld\n", "thread", '#', threadIdx.x, threadIdx.x / 16.0f,
		       -(1LL << 40));
	__syncthreads();
	assert(threadIdx.x != 50);
}
