// Kernels of awkward shapes for the slicer. Each has a word of `data` for each thread, and uses
// only integers or exact arithmetic, so the untouched kernel gives the right bits.
#define KERNEL extern "C" __global__ void
#define INLINE static __device__ __attribute__((always_inline)) inline

INLINE unsigned threads()
{
	return blockDim.x * blockDim.y * blockDim.z;
}

INLINE unsigned thread()
{
	return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

INLINE unsigned block()
{
	return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

INLINE unsigned place()
{
	return block() * threads() + thread();
}

INLINE unsigned mix(unsigned x)
{
	return (x ^ x >> 15) * 0x2c1b3c6dU + 1;
}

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
