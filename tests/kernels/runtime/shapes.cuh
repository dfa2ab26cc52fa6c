// What the kernels of awkward shapes share. Each has a word of `data` for each thread, and uses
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
