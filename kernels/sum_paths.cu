// Sums over three-hop paths u -> x <- w -> v. sgl/backends/paths.py describes the lists and the scores.
//
// A block takes one source u at a time, and owns a row of `all_scores`, which need not be initialized.
// The host defines MAX_ENDPOINT_DEGREE and MAX_MIDDLE_DEGREE.

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 WARP_SIZE = 32;
constexpr int SUMS = 12;  // three for each of the four scores

__device__ inline u32 get_list_stop(const u32* starts, u32 node, u32 max_length) {
    return starts[node + 1] - starts[node] < max_length ? starts[node + 1] : starts[node] + max_length;
}

// Group g is the pairs from `group_starts[g]` up to the next start, in order of source. Unused groups are empty.
extern "C" __global__ void sum_paths(const u32* __restrict__ sources, const u32* __restrict__ group_starts,
                                     const u32* __restrict__ rows, const u32* __restrict__ targets,
                                     const u32* __restrict__ out_starts, const u32* __restrict__ out_entries,
                                     const u32* __restrict__ in_starts, const u32* __restrict__ in_entries,
                                     const u32* __restrict__ middle_weights, const float* __restrict__ rater_weights,
                                     const float* __restrict__ residuals, float* __restrict__ out, u32* all_scores,
                                     long long pair_count, long long node_count) {
    u32* half_scores = all_scores + 2 * node_count * blockIdx.x;  // two per node, so an entry is its own index
    const u32 lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE, warp_count = blockDim.x / WARP_SIZE;
    for (long long group = blockIdx.x; group < pair_count && group_starts[group] < pair_count; group += gridDim.x) {
        // Each loop has a warp for each pair or each x, and a lane for each w.
        const u32 u = sources[group_starts[group]], first_pair = group_starts[group] + warp;
        const u32 pair_stop = group_starts[group + 1], edge_stop = get_list_stop(out_starts, u, MAX_ENDPOINT_DEGREE);
        for (u32 pair = first_pair; pair < pair_stop; pair += warp_count) {
            const u32 v = targets[pair], stop = get_list_stop(in_starts, v, MAX_ENDPOINT_DEGREE);
            for (u32 index = in_starts[v] + lane; index < stop; index += WARP_SIZE) {
                half_scores[in_entries[index] & ~1u] = half_scores[in_entries[index] | 1u] = 0;
            }
        }
        __syncthreads();

        for (u32 edge = out_starts[u] + warp; edge < edge_stop; edge += warp_count) {
            const u32 x = out_entries[edge] >> 1, weight = middle_weights[x] << 16 * (out_entries[edge] & 1);
            const u32 stop = get_list_stop(in_starts, x, MAX_MIDDLE_DEGREE);
            for (u32 index = in_starts[x] + lane; index < stop; index += WARP_SIZE) {
                atomicAdd(&half_scores[in_entries[index]], weight);
            }
        }
        __syncthreads();

        for (u32 pair = first_pair; pair < pair_stop; pair += warp_count) {
            const u32 v = targets[pair], stop = get_list_stop(in_starts, v, MAX_ENDPOINT_DEGREE);
            float sums[SUMS] = {};
            for (u32 index = in_starts[v] + lane; index < stop; index += WARP_SIZE) {
                const u32 entry = in_entries[index], halves[2] = {half_scores[entry & ~1u], half_scores[entry | 1u]};
                if ((halves[0] | halves[1]) == 0) continue;
                const float weight = rater_weights[entry >> 1];
                const float values[3] = {weight * (1 - (entry & 1)), weight * (entry & 1), weight * residuals[index]};
#pragma unroll
                for (int sum = 0; sum < SUMS; ++sum) {
                    sums[sum] += (halves[sum / 6] >> 16 * (sum / 3 % 2) & 0xffff) * values[sum % 3];
                }
            }
#pragma unroll
            for (int sum = 0; sum < SUMS; ++sum) {
                for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
                    sums[sum] += __shfl_xor_sync(0xffffffffu, sums[sum], distance);
                }
                if (lane == 0) out[(u64)SUMS * rows[pair] + sum] = sums[sum];
            }
        }
        __syncthreads();
    }
}
