// Module variables of each kind, and kernels that show what they hold.
namespace camera
{
__constant__ unsigned gain[4] = { 1, 2, 3, 4 };
__device__ unsigned frames;
} // namespace camera

namespace lidar
{
__device__ unsigned frames = 7;
}

__device__ unsigned table[40000];

extern "C" __global__ void scale(unsigned *data, unsigned n)
{
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	data[i] = data[i] * camera::gain[i % 4] + table[n] + lidar::frames;
	atomicAdd(&camera::frames, 1);
}

// It has written before its loop, so a block that has to leave is saved and resumed.
extern "C" __global__ void churn(unsigned *data, unsigned n)
{
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x, x = data[i];
	atomicAdd(&camera::frames, 1);
	for (unsigned j = 0; j < n; j++)
		x = x * camera::gain[j % 4] + table[j % 16];
	data[i] = x;
}
