// Kernels for `giveway verify` to judge, each with a word of `data` for each thread.
#define KERNEL extern "C" __global__ void
#define INLINE static __device__ __attribute__((always_inline)) inline

INLINE unsigned place()
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

INLINE unsigned churn(unsigned x, unsigned trips)
{
#pragma unroll 1
	for (unsigned i = 0; i < trips; i++)
		x = (x ^ i) * 2654435761U + 12345;
	return x;
}

INLINE void add(float *sum, float term)
{
	asm volatile("red.add.f32 [%0], %1;" ::"l"(sum), "f"(term) : "memory");
}

// Added to, so that a block that ran twice or never shows.
KERNEL loop(unsigned *data, unsigned trips)
{
	data[place()] += churn(place(), trips);
}

KERNEL straight(unsigned *data, unsigned)
{
	data[place()] += place() + 1;
}

KERNEL integer_atomics(unsigned *data, unsigned trips)
{
	atomicAdd(data + threadIdx.x, churn(place(), trips));
}

KERNEL exact_float_atomics(float *data, unsigned trips)
{
	add(data, (float)(churn(place(), trips) >> 28));
}

KERNEL float_atomics(float *data, unsigned trips)
{
	add(data, (float)churn(place(), trips));
}

// The first block is so much the shorter that only a delay lets another get ahead of it.
KERNEL uneven_race(unsigned *data, unsigned trips)
{
	unsigned x = churn(place(), blockIdx.x ? trips : trips / 2);
	if (threadIdx.x == 0)
		data[0] = x;
}

KERNEL slots(unsigned *data, unsigned trips)
{
	unsigned x = churn(place(), trips);
	if (x >> 31)
		data[1 + atomicAdd(data, 1)] = x;
}

KERNEL stale_shared(unsigned *data, unsigned)
{
	static __shared__ volatile unsigned words[64];
	data[place()] = words[threadIdx.x];
	words[threadIdx.x] = place();
}

// A product and a sum that the rewrite fuses, and whose rounding then shows.
KERNEL fused(float *data, unsigned)
{
	float x = 1 + (float)(place() + 1) / 8191, product, sum;
	asm("mul.f32 %0, %1, %1;" : "=f"(product) : "f"(x));
	asm("add.f32 %0, %1, 0fBF800000;" : "=f"(sum) : "f"(product));
	data[place()] = sum;
}

KERNEL look_back(volatile unsigned *data, unsigned)
{
	if (threadIdx.x)
		return;
	while (blockIdx.x && !data[blockIdx.x - 1])
		continue;
	data[blockIdx.x] = 1 + (blockIdx.x ? data[blockIdx.x - 1] : 0);
}

KERNEL all_meet(unsigned *data, unsigned)
{
	if (threadIdx.x)
		return;
	atomicAdd(data, 1);
	while (*(volatile unsigned *)data < gridDim.x)
		continue;
}

KERNEL overrun(unsigned *data, unsigned words)
{
	data[place() + words] = 1;
}

// It overruns only if the second block gets ahead of the first, which has less to do.
KERNEL racy_overrun(volatile unsigned *data, unsigned trips)
{
	unsigned x = churn(place(), blockIdx.x ? trips : trips / 2);
	if (blockIdx.x == 0)
		data[0] = 1;
	if (place() == blockDim.x)
		data[data[0] ? 1 : 1 << 20] = x;
}

__constant__ unsigned weights[4] = { 1, 2, 3, 4 };
__device__ unsigned total = 100;

// It also lets out a variable's address, which is another in each build of the module.
KERNEL variables(unsigned **data, unsigned)
{
	atomicAdd(&total, weights[threadIdx.x % 4]);
	data[0] = &total;
}
