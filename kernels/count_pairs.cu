// The 26 counts of each pair of nodes, from sorted neighbor lists.
//
// A pair's shorter list is partitioned among a group of threads, each of which looks its entries up in the
// longer list. The host bins the pairs by its length and gives each bin a group size: 1, 8 or 32 threads, or a
// block. The increments for a match come from the tables of sgl/backends/layout.py.
//
// An edge is hidden if its key is in the range that the launch names. Keys are read only for common neighbors.
//
// The host defines KEY, the type of the keys; COUNT, the type of the output; MAX_SEGMENT, the most list
// entries that are added up in 16-bit lanes; and WEIGHTED, which makes each triad the product of its edges'
// weights instead of 1. No header is included, so NVRTC alone compiles this file.

typedef signed char int8;
typedef unsigned int u32;
typedef unsigned long long u64;

constexpr int DEGREE_COUNTS = 8;
constexpr int SHARED_COUNTS = 18;
constexpr int COLUMNS = DEGREE_COUNTS + SHARED_COUNTS;
constexpr int WORDS = 5;  // of four 16-bit lanes each
constexpr int TRIADS = 16;
constexpr int WARP_SIZE = 32;
static_assert(4 * MAX_SEGMENT <= 0xffff, "one neighbor adds up to 4 to common_edges");

struct List {
    const u32* entries;  // neighbor << 4 | relation, ascending
    const int* edges;    // for each entry, the row of its outgoing edge and of its incoming edge, or -1
    u32 size;
};

// The values of each edge. `keys` is null if nothing is hidden.
struct EdgeValues {
    const KEY* keys;
    int hidden_start, hidden_span;
    const float* weights;
};

struct Pair {
    int row, u, v;
    List shorter, longer;
    bool u_is_shorter;
};

struct Counters {
    u64 words[WORDS];
    float triads[TRIADS];  // optimized away unless WEIGHTED
};

#if WEIGHTED
typedef float Sum;
#else
typedef int Sum;
#endif

// Every kernel takes these, in this order. It counts the pairs `rows[bin[0]]` to `rows[bin[1] - 1]`.
#define PARAMETERS                                                                                          \
    const int* __restrict__ rows, const int* __restrict__ bin, const int* __restrict__ source,              \
        const int* __restrict__ target, const long long* __restrict__ starts,                               \
        const u32* __restrict__ entries, const int* __restrict__ degrees, const int* __restrict__ own_edge, \
        const u64* __restrict__ increments, const int* __restrict__ edges, const KEY* __restrict__ keys,    \
        int hidden_start, int hidden_span, const float* __restrict__ weights, COUNT* __restrict__ out
#define ARGUMENTS                                                                                         \
    rows, bin, source, target, starts, entries, degrees, own_edge, increments, edges, keys, hidden_start, \
        hidden_span, weights, out

__device__ inline Pair load_pair(int row, const int* source, const int* target, const long long* starts,
                                 const u32* entries, const int* edges) {
    const int u = source[row], v = target[row];
    const List u_list = {entries + starts[u], edges ? edges + 2 * starts[u] : edges, u32(starts[u + 1] - starts[u])};
    const List v_list = {entries + starts[v], edges ? edges + 2 * starts[v] : edges, u32(starts[v + 1] - starts[v])};
    const bool u_is_shorter = u_list.size <= v_list.size;
    return {row, u, v, u_is_shorter ? u_list : v_list, u_is_shorter ? v_list : u_list, u_is_shorter};
}

// The `relation` of entry `index` of `list`, without its hidden edges.
__device__ inline u32 mask_relation(u32 relation, List list, u32 index, EdgeValues values) {
    if (values.keys == nullptr) return relation;
#pragma unroll
    for (int direction = 0; direction < 2; ++direction) {
        const u32 bits = 3u << 2 * direction;
        if ((relation & bits) == 0) continue;
        const int key = values.keys[list.edges[2ull * index + direction]];
        if (u32(key - values.hidden_start) < u32(values.hidden_span)) relation &= ~bits;
    }
    return relation;
}

// Binary search: returns the relation to `node` in `list`, or 0, and sets `index`. The iteration count depends
// only on the list's size, so the threads of a group do not diverge.
__device__ inline u32 find_relation(List list, u32 node, u32& index) {
    index = 0;
    if (list.size == 0) return 0;
    const u32 bound = node << 4 | 15;
    for (u32 span = list.size; span > 1; span -= span / 2) {
        if (list.entries[index + span / 2] <= bound) index += span / 2;
    }
    const u32 entry = list.entries[index];
    return entry >> 4 == node ? entry & 15 : 0;
}

// Counts entries start..stop-1 of the shorter list across LANES threads; each gets the total.
// The whole warp must call this function together.
template <int LANES>
__device__ inline Counters count_segment(const Pair& pair, u32 start, u32 stop, const u64* increments,
                                         EdgeValues values) {
    Counters sum = {};
    for (u32 index = start + threadIdx.x % LANES; index < stop; index += LANES) {
        const u32 entry = pair.shorter.entries[index];
        u32 match;
        u32 other = find_relation(pair.longer, entry >> 4, match);
        if (other == 0) continue;
        other = mask_relation(other, pair.longer, match, values);
        const u32 relation = mask_relation(entry & 15, pair.shorter, index, values);
        const u64* addend = increments + WORDS * (pair.u_is_shorter ? relation << 4 | other : other << 4 | relation);
#pragma unroll
        for (int word = 0; word < WORDS; ++word) sum.words[word] += addend[word];
#if WEIGHTED
        const int *in_shorter = pair.shorter.edges + 2ull * index, *in_longer = pair.longer.edges + 2ull * match;
        const int* u_edges = pair.u_is_shorter ? in_shorter : in_longer;
        const int* v_edges = pair.u_is_shorter ? in_longer : in_shorter;
#pragma unroll
        for (int triad = 0, count = 2; triad < TRIADS; ++triad, ++count) {
            if ((addend[count / 4] >> 16 * (count % 4) & 1) == 0) continue;
            sum.triads[triad] += values.weights[u_edges[triad / 8]] * values.weights[v_edges[1 - triad / 4 % 2]];
        }
#endif
    }
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
#pragma unroll
        for (int word = 0; word < WORDS; ++word) {
            sum.words[word] += __shfl_xor_sync(0xffffffffu, sum.words[word], distance);
        }
#if WEIGHTED
#pragma unroll
        for (int triad = 0; triad < TRIADS; ++triad) {
            sum.triads[triad] += __shfl_xor_sync(0xffffffffu, sum.triads[triad], distance);
        }
#endif
    }
    return sum;
}

// Selects the word by comparison: indexing by a variable would move the counters out of registers.
__device__ inline Sum unpack_count(const Counters& sum, int count) {
    u64 selected = 0;
#pragma unroll
    for (int word = 0; word < WORDS; ++word) selected = count / 4 == word ? sum.words[word] : selected;
    Sum value = Sum(selected >> 16 * (count % 4) & 0xffff);
#if WEIGHTED
#pragma unroll
    for (int triad = 0; triad < TRIADS; ++triad) value = count == 2 + triad ? sum.triads[triad] : value;
#endif
    return value;
}

// Writes every `stride`-th degree from column `start` on, minus the contribution of the edge u->v.
__device__ inline void write_degrees(const Pair& pair, int start, int stride, const int* degrees,
                                     const int* own_edge, EdgeValues values, COUNT* row_out) {
    if (start >= DEGREE_COUNTS) return;
    u32 index;
    const List list = pair.u_is_shorter ? pair.shorter : pair.longer;
    u32 relation = find_relation(list, pair.v, index);
    relation = mask_relation(relation, list, index, values);
    for (int column = start; column < DEGREE_COUNTS; column += stride) {
        const long long node = column < 4 ? pair.u : pair.v;
        row_out[column] = COUNT(degrees[4 * node + column % 4] - own_edge[DEGREE_COUNTS * relation + column]);
    }
}

template <int LANES>
__device__ inline void count_in_groups(PARAMETERS) {
    const EdgeValues values = {keys, hidden_start, hidden_span, weights};
    const int lane = threadIdx.x % LANES, groups_per_block = blockDim.x / LANES;
    const long long stop = bin[1], stride = (long long)gridDim.x * groups_per_block;
    for (long long first = bin[0] + (long long)blockIdx.x * groups_per_block; first < stop; first += stride) {
        // Groups beyond the bin count nothing, but must take part in their warp's shuffles.
        const long long group = first + threadIdx.x / LANES;
        const bool active = group < stop;
        const Pair pair = load_pair(rows[active ? group : first], source, target, starts, entries, edges);
        const Counters sum = count_segment<LANES>(pair, 0, active ? pair.shorter.size : 0, increments, values);
        if (!active) continue;
        COUNT* row_out = out + (long long)pair.row * COLUMNS;
        write_degrees(pair, lane, LANES, degrees, own_edge, values, row_out);
        for (int count = lane; count < SHARED_COUNTS; count += LANES) {
            row_out[DEGREE_COUNTS + count] = COUNT(unpack_count(sum, count));
        }
    }
}

extern "C" __global__ void count_by_thread(PARAMETERS) { count_in_groups<1>(ARGUMENTS); }
extern "C" __global__ void count_by_octet(PARAMETERS) { count_in_groups<8>(ARGUMENTS); }
extern "C" __global__ void count_by_warp(PARAMETERS) { count_in_groups<WARP_SIZE>(ARGUMENTS); }

// One block per pair. Its warps take interleaved segments of the list, and widen to 32 bits after each.
extern "C" __global__ void count_by_block(PARAMETERS) {
    __shared__ Sum totals[WARP_SIZE][SHARED_COUNTS];  // by warp; added in order, so float sums are deterministic
    const int thread = threadIdx.x, lane = thread % WARP_SIZE;
    const u32 warp_count = blockDim.x / WARP_SIZE;
    const EdgeValues values = {keys, hidden_start, hidden_span, weights};
    for (long long group = (long long)bin[0] + blockIdx.x; group < bin[1]; group += gridDim.x) {
        const Pair pair = load_pair(rows[group], source, target, starts, entries, edges);
        const u32 size = pair.shorter.size, per_warp = (size + warp_count - 1) / warp_count;
        const u32 segment = per_warp < MAX_SEGMENT ? per_warp : MAX_SEGMENT;
        Sum total = 0;
        for (u32 start = thread / WARP_SIZE * segment; start < size; start += warp_count * segment) {
            const u32 stop = size - start < segment ? size : start + segment;
            total += unpack_count(count_segment<WARP_SIZE>(pair, start, stop, increments, values), lane);
        }
        if (lane < SHARED_COUNTS) totals[thread / WARP_SIZE][lane] = total;
        __syncthreads();

        COUNT* row_out = out + (long long)pair.row * COLUMNS;
        write_degrees(pair, thread, blockDim.x, degrees, own_edge, values, row_out);
        if (thread < SHARED_COUNTS) {
            for (u32 warp = 1; warp < warp_count; ++warp) total += totals[warp][thread];
            row_out[DEGREE_COUNTS + thread] = COUNT(total);
        }
        __syncthreads();
    }
}
