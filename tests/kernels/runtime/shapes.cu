// Kernels of awkward shapes. Every test of the daemon loads these, so the rest are in rarer.cu.
#include "shapes.cuh"

// Threads leave the loop at different times, so some have returned when others stop.
KERNEL uneven_loops(unsigned *data, unsigned n)
{
	unsigned x = data[place()];
	for (unsigned i = x % (2 * n); i > 0; i--)
		x = mix(x + i);
	data[place()] = x + gridDim.z;
}

KERNEL return_before_barriers(unsigned *data, unsigned n)
{
	__shared__ unsigned ring[256];
	unsigned x = data[place()], staying = threads() - threads() / 3;
	if (thread() >= staying)
		return;
	for (unsigned i = 0; i < n; i++) {
		ring[thread()] = x;
		__syncthreads();
		x = mix(x + ring[(thread() + i) % staying]);
		__syncthreads();
	}
	data[place()] = x;
}

static __device__ __attribute__((noinline)) unsigned mix_apart(unsigned x)
{
	return mix(x);
}

KERNEL calls(unsigned *data, unsigned n)
{
	unsigned x = data[place()];
	for (unsigned i = 0; i < n; i++)
		x = mix_apart(x + i);
	data[place()] = x;
}

// One thread, in another warp than the leader's, writes at once and returns. Run twice, a block
// would count twice.
KERNEL one_early_writer(unsigned *data, unsigned n)
{
	if (thread() == threads() - 1) {
		data[place()]++;
		return;
	}
	unsigned x = data[place()];
	for (unsigned i = 0; i < n; i++)
		x = mix(x + i);
	data[place()] = x;
}

// Each block waits for the one before, as a look-back scan does. Its first word starts even.
KERNEL chain(unsigned *data, unsigned n)
{
	volatile unsigned *words = data;
	unsigned x = block();
	for (unsigned i = 0; i < n; i++)
		x = mix(x);
	if (thread() != 0)
		return;
	while (block() && !(words[place() - threads()] & 1))
		continue;
	words[place()] = (x + (block() ? words[place() - threads()] : 0)) | 1;
}

// With an even n it never ends, but it can be stopped. An odd word shows that it has begun.
KERNEL endless(unsigned *data, unsigned n)
{
	unsigned x = data[place()] |= 1;
	asm volatile("" ::: "memory"); // or clang drops that store, as the last one overwrites it
	while (x != n)
		x = x * 3 + 2 | 1;
	data[place()] = x;
}

// Cannot be stopped: it ends when the host sets the word to n.
KERNEL gate(unsigned *word, unsigned n)
{
	while (*(volatile unsigned *)word != n)
		continue;
}

static __device__ __attribute__((noinline)) unsigned place_apart()
{
	return place();
}

KERNEL index_in_function(unsigned *data, unsigned n)
{
	data[place_apart()] += n;
}

KERNEL index_in_loop(unsigned *data, unsigned n)
{
	for (unsigned i = 0; i < n; i++)
		data[place_apart()] += mix(i);
}

namespace first
{
__global__ void twin(unsigned *data)
{
	*data = 1;
}

__global__ void only_child(unsigned *data)
{
	*data = 3;
}
} // namespace first

namespace second
{
__global__ void twin(unsigned *data)
{
	*data = 2;
}
} // namespace second
