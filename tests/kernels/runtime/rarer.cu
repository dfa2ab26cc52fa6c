// Kernels that each need one more thing of the slicer.
#include "shapes.cuh"

INLINE unsigned swap_lanes(unsigned value, unsigned mask)
{
	asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(mask));
	return value;
}

INLINE unsigned long long clock_now()
{
	unsigned long long now;
	asm volatile("mov.u64 %0, %%clock64;" : "=l"(now));
	return now;
}

// Some threads wait at the barrier while others are still in their loops.
KERNEL loops_between_barriers(unsigned *data, unsigned n)
{
	__shared__ unsigned ring[256];
	unsigned x = data[place()];
	for (unsigned round = 0; round < 3; round++) {
		for (unsigned i = 0, trips = x % n; i < trips; i++)
			x = mix(x);
		ring[thread()] = x;
		__syncthreads();
		x += ring[threads() - 1 - thread()];
		__syncthreads();
	}
	data[place()] = x;
}

// Needs one byte for each thread, and three more.
KERNEL dynamic_shared(unsigned *data, unsigned n)
{
	extern __shared__ unsigned char bytes[];
	__shared__ unsigned short fixed[256];
	unsigned x = data[place()];
	bytes[thread() + 3] = x;
	fixed[thread()] = x >> 8;
	__syncthreads();
	for (unsigned i = 0; i < n; i++)
		x = mix(x + bytes[3 + (x + i) % threads()] + fixed[x % threads()]);
	data[place()] = x;
}

KERNEL local_arrays(unsigned *data, unsigned n)
{
	unsigned words[9], x = data[place()];
	unsigned char bytes[7];
	for (unsigned i = 0; i < 9; i++)
		words[i] = bytes[i % 7] = x = mix(x);
	for (unsigned i = 0; i < n; i++) {
		x = mix(x + words[x % 9] + bytes[x % 7]);
		words[i % 9] = bytes[x % 7] = x;
	}
	data[place()] = x;
}

// The inner loop is divergent with a shuffle ahead, so only the outer one may stop.
KERNEL shuffles(unsigned *data, unsigned n)
{
	unsigned x = data[place()];
	for (unsigned i = 0; i < n; i++) {
		while (x & 1)
			x >>= 1;
		x = mix(x + swap_lanes(x, 1 + i % 31));
	}
	data[place()] = x;
}

KERNEL many_types(unsigned *data, unsigned n)
{
	unsigned x = data[place()];
	unsigned long long wide = x * 0x100000001ULL;
	unsigned short narrow = x;
	double sum = x;
	bool odd = x & 1;
	for (long long i = 3LL * n; i > 0; i -= 3) {
		wide = wide * 3 + (odd ? i : narrow);
		narrow = narrow * 5 + 1;
		sum += narrow;
		odd ^= wide >> 40 & 1;
	}
	data[place()] = (unsigned)(wide >> 20) + narrow + (unsigned)(unsigned long long)sum + odd;
}

static __device__ __attribute__((noinline)) unsigned place_deep(unsigned depth)
{
	return depth ? mix(place_deep(depth - 1)) ^ place_deep(depth / 2) : place();
}

KERNEL index_in_recursion(unsigned *data, unsigned n)
{
	data[place()] += place_deep(n);
}

// The two sides cannot meet in one warp, provided that warps lie along x.
KERNEL warps_apart(unsigned *data, unsigned n)
{
	unsigned x = data[place()];
	if (threadIdx.x < 32) {
		for (unsigned i = 0; i < n; i++)
			x = mix(x + swap_lanes(x, 1));
	} else {
		for (unsigned i = 0; i < n; i++)
			x = mix(x ^ swap_lanes(x, 2)) * 3;
	}
	data[place()] = x;
}

// Writes 1 unless its clock ever went back, or leapt far ahead.
KERNEL waits_on_the_clock(unsigned *data, unsigned n)
{
	unsigned long long began = clock_now(), last = began;
	bool steady = true;
	while (steady && last - began < 1000ULL * n) {
		unsigned long long now = clock_now();
		steady = now - last < 100000ULL * n;
		last = now;
	}
	data[place()] = steady;
}

// As written before Volta: it counts on a warp's lanes joining again after the loop, unasked.
KERNEL in_lockstep(unsigned *data, unsigned n)
{
	__shared__ volatile unsigned sums[256];
	unsigned x = data[place()];
	for (unsigned round = 0; round < n / 4; round++) {
		for (unsigned i = x % 16; i > 0; i--)
			x = mix(x + i);
		sums[thread()] = x;
		x += sums[thread() ^ 1];
	}
	data[place()] = x;
}

// A count of 0 stands for the whole block.
KERNEL counts_nobody(unsigned *data, unsigned n)
{
	__shared__ unsigned ring[256];
	unsigned x = data[place()];
	for (unsigned i = 0; i < n / 10; i++) {
		ring[thread()] = x;
		asm volatile("bar.sync 1, 0;" ::: "memory");
		x = mix(x + ring[threads() - 1 - thread()]);
		asm volatile("bar.sync 2, 0;" ::: "memory");
	}
	data[place()] = x;
}

// Notes which blocks ran, by the low bits of their numbers, and as what.
KERNEL whereabouts(unsigned *data, unsigned n)
{
	unsigned *own = data + block() % 64 * 4;
	for (unsigned i = 0; i < n; i++)
		own[3] = own[3] * 3 + 1;
	own[0] = blockIdx.x;
	own[1] = blockIdx.y;
	own[2] = blockIdx.z;
}
