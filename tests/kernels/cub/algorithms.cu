// Nothing here knows of giveway. The stand-in for the runtime fails the test on any error.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

#include "tests/kernels/cub/algorithms.h"

// CUB is asked once how much scratch memory it needs, and then for the work.
template <typename Call> static void with_scratch(Call call)
{
	void *scratch = nullptr;
	size_t bytes = 0;
	call(scratch, bytes);
	cudaMalloc(&scratch, bytes);
	call(scratch, bytes);
	cudaFree(scratch);
}

void cub_reduce(job job)
{
	with_scratch([&](void *scratch, size_t &bytes) {
		cub::DeviceReduce::Sum(scratch, bytes, job.in, job.out, job.count);
	});
}

void cub_scan(job job)
{
	with_scratch([&](void *scratch, size_t &bytes) {
		cub::DeviceScan::InclusiveSum(scratch, bytes, job.in, job.out, job.count);
	});
}

// Keys, and then their values, which are the same words.
void cub_radix_sort(job job)
{
	with_scratch([&](void *scratch, size_t &bytes) {
		cub::DeviceRadixSort::SortPairs(scratch, bytes, job.in, job.out, job.in,
						job.out + job.count, job.count, 0, 16);
	});
}

struct is_odd {
	__device__ bool operator()(uint32_t word) const
	{
		return word & 1;
	}
};

// How many, and then the words.
void cub_select(job job)
{
	with_scratch([&](void *scratch, size_t &bytes) {
		cub::DeviceSelect::If(scratch, bytes, job.in, job.out + 1, job.out, job.count,
				      is_odd{});
	});
}

void cub_histogram(job job)
{
	with_scratch([&](void *scratch, size_t &bytes) {
		cub::DeviceHistogram::HistogramEven(scratch, bytes, job.in, job.out, BINS + 1,
						    uint64_t{ 0 }, uint64_t{ BINS } * BIN_WIDTH,
						    job.count);
	});
}

struct collatz_steps {
	__device__ uint32_t operator()(uint32_t word) const
	{
		uint32_t steps = 0;
		for (word = word % 32 + 1; word != 1; steps++)
			word = word & 1 ? 3 * word + 1 : word / 2;
		return steps;
	}
};

void thrust_transform(job job)
{
	thrust::transform(thrust::device, job.in, job.in + job.count, job.out, collatz_steps{});
}

void thrust_max_element(job job)
{
	uint32_t index = thrust::max_element(thrust::device, job.in, job.in + job.count) - job.in;
	cudaMemcpyAsync(job.out, &index, sizeof(index), cudaMemcpyHostToDevice);
}

struct same_parity {
	__device__ bool operator()(uint32_t a, uint32_t b) const
	{
		return (a ^ b) % 2 == 0;
	}
};

// The sum of each run of words that are all odd or all even.
void thrust_reduce_by_key(job job)
{
	thrust::reduce_by_key(thrust::device, job.in, job.in + job.count, job.in,
			      thrust::make_discard_iterator(), job.out, same_parity{});
}

__global__ void tile_sort(job job)
{
	using Load = cub::BlockLoad<uint32_t, TILE_THREADS, TILE_ITEMS, cub::BLOCK_LOAD_TRANSPOSE>;
	using Sort = cub::BlockRadixSort<uint32_t, TILE_THREADS, TILE_ITEMS>;
	__shared__ union {
		Load::TempStorage load;
		Sort::TempStorage sort;
	} scratch;
	for (int at = blockIdx.x * TILE; at < job.count; at += gridDim.x * TILE) {
		uint32_t keys[TILE_ITEMS];
		Load(scratch.load).Load(job.in + at, keys);
		__syncthreads();
		Sort(scratch.sort).SortBlockedToStriped(keys);
		cub::StoreDirectStriped<TILE_THREADS>(threadIdx.x, job.out + at, keys);
		__syncthreads();
	}
}

// Each word becomes the sum of those before it in its tile, plus the tile's greatest.
__global__ void tile_sums(job job)
{
	using Scan = cub::BlockScan<uint32_t, TILE_THREADS>;
	using Reduce = cub::BlockReduce<uint32_t, TILE_THREADS>;
	__shared__ Scan::TempStorage scan;
	__shared__ Reduce::TempStorage reduce;
	__shared__ uint32_t greatest;
	for (int at = blockIdx.x * TILE; at < job.count; at += gridDim.x * TILE) {
		uint32_t words[TILE_ITEMS];
		cub::LoadDirectBlocked(threadIdx.x, job.in + at, words);
		uint32_t found = Reduce(reduce).Reduce(words, cuda::maximum<>{});
		if (threadIdx.x == 0)
			greatest = found;
		__syncthreads();
		Scan(scan).ExclusiveSum(words, words);
		for (uint32_t &word : words)
			word += greatest;
		cub::StoreDirectBlocked(threadIdx.x, job.out + at, words);
		__syncthreads();
	}
}

// The sums so far in each 32 words, and then the total of each 32.
__global__ void warp_sums(job job)
{
	using Scan = cub::WarpScan<uint32_t>;
	using Reduce = cub::WarpReduce<uint32_t>;
	__shared__ Scan::TempStorage scan[TILE_THREADS / 32];
	__shared__ Reduce::TempStorage reduce[TILE_THREADS / 32];
	for (int at = blockIdx.x * blockDim.x; at < job.count; at += gridDim.x * blockDim.x) {
		int mine = at + threadIdx.x;
		Scan(scan[threadIdx.x / 32]).InclusiveSum(job.in[mine], job.out[mine]);
		uint32_t total = Reduce(reduce[threadIdx.x / 32]).Sum(job.in[mine]);
		if (threadIdx.x % 32 == 0)
			job.out[job.count + mine / 32] = total;
	}
}

void cub_tile_sort(job job)
{
	tile_sort<<<TILE_BLOCKS, TILE_THREADS>>>(job);
}

void cub_tile_sums(job job)
{
	tile_sums<<<TILE_BLOCKS, TILE_THREADS>>>(job);
}

void cub_warp_sums(job job)
{
	warp_sums<<<TILE_BLOCKS, TILE_THREADS>>>(job);
}
