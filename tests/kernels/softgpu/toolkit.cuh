// Kernels on the toolkit's own headers, for sm_80. Each writes one word for each thread.
#include <cooperative_groups.h>
#include <cuda_pipeline_primitives.h>
#include <mma.h>

#include "language.cu"

// Each block takes what the next one wrote, and two warps at a time pass it on as one tile.
extern "C" __global__ void groups(word *out)
{
	auto grid = cooperative_groups::this_grid();
	auto tile =
		cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block());
	out[grid.thread_rank()] = 3 * grid.thread_rank();
	grid.sync();
	word taken = out[(grid.thread_rank() + blockDim.x) % grid.size()];
	grid.sync();
	out[grid.thread_rank()] = tile.shfl(taken, 35);
}

// Each warp squares a matrix whose elements are their column less their row.
extern "C" __global__ void square(word *out)
{
	using namespace nvcuda::wmma;
	__shared__ __align__(32) half factor[256];
	__shared__ __align__(32) float product[2][256];
	half *staged = reinterpret_cast<half *>(out + 64);
	for (int i = 4 * threadIdx.x; i < 4 * threadIdx.x + 4; i++)
		staged[i] = __int2half_rn(i % 16) - __float2half(i / 16);
	__pipeline_memcpy_async(factor + 4 * threadIdx.x, staged + 4 * threadIdx.x, 8);
	__pipeline_commit();
	__pipeline_wait_prior(0);
	__syncthreads();

	fragment<matrix_a, 16, 16, 16, half, row_major> a;
	fragment<matrix_b, 16, 16, 16, half, row_major> b;
	fragment<accumulator, 16, 16, 16, float> sum;
	fill_fragment(sum, 10000);
	load_matrix_sync(a, factor, 16);
	load_matrix_sync(b, factor, 16);
	mma_sync(sum, a, b, sum);
	store_matrix_sync(product[threadIdx.x / 32], sum, 16, mem_row_major);
	__syncwarp();
	out[threadIdx.x] = product[threadIdx.x / 32][threadIdx.x];
}
