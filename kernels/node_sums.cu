// Sums over each node's list, whose entries are `neighbor << 1 | is_negative`. A warp takes one node at a time.
// The order of the additions is fixed, so the results are deterministic.

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 WARP_SIZE = 32;

__device__ inline float sum_lanes(float value) {
#pragma unroll
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(0xffffffffu, value, distance);
    }
    return value;
}

#define FOR_EACH_NODE(node)                                                                           \
    for (long long node = ((long long)blockIdx.x * blockDim.x + threadIdx.x) / WARP_SIZE; node < node_count; \
         node += (long long)gridDim.x * blockDim.x / WARP_SIZE)

// out[node, is_negative] = the sum of weights[index] * table[neighbor]. `weights` may be null, for ones.
// `width` is a multiple of 4.
extern "C" __global__ void sum_neighbors(const u32* __restrict__ starts, const u32* __restrict__ entries,
                                         const float* __restrict__ table, const float* __restrict__ weights,
                                         long long node_count, long long width, float* __restrict__ out) {
    const u32 lane = threadIdx.x % WARP_SIZE;
    FOR_EACH_NODE(node) {
        for (long long first = 0; first < width; first += 4) {
            float sums[8] = {};
            for (u32 index = starts[node] + lane; index < starts[node + 1]; index += WARP_SIZE) {
                const u32 entry = entries[index];
                const float weight = weights ? weights[index] : 1, negative = weight * (entry & 1);
                const float* row = table + (entry >> 1) * width + first;
#pragma unroll
                for (int sum = 0; sum < 8; ++sum) sums[sum] += (sum < 4 ? weight - negative : negative) * row[sum % 4];
            }
#pragma unroll
            for (int sum = 0; sum < 8; ++sum) {
                const float total = sum_lanes(sums[sum]);
                if (lane == 0) out[(2 * node + sum / 4) * width + first + sum % 4] = total;
            }
        }
    }
}

// With P(positive) = 1 / (1 + own_odds[node] * neighbor_odds[neighbor]), writes each entry's label minus P, and
// the sums of those residuals to out[0, node] and of P (1 - P) to out[1, node].
extern "C" __global__ void sum_residuals(const u32* __restrict__ starts, const u32* __restrict__ entries,
                                         const float* __restrict__ own_odds, const float* __restrict__ neighbor_odds,
                                         long long node_count, float* __restrict__ residuals, float* __restrict__ out) {
    const u32 lane = threadIdx.x % WARP_SIZE;
    FOR_EACH_NODE(node) {
        float gradient = 0, curvature = 0;
        for (u32 index = starts[node] + lane; index < starts[node + 1]; index += WARP_SIZE) {
            const u32 entry = entries[index];
            const float p = 1 / (1 + own_odds[node] * neighbor_odds[entry >> 1]);
            gradient += residuals[index] = float(1 - (entry & 1)) - p;
            curvature += p * (1 - p);
        }
        gradient = sum_lanes(gradient);
        curvature = sum_lanes(curvature);
        if (lane == 0) out[node] = gradient, out[node_count + node] = curvature;
    }
}
