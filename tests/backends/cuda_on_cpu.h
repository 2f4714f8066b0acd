// Runs unchanged CUDA kernel source on the CPU: a fiber for each thread of a block, one block at a time.
// Shuffles and __syncthreads wait for every participating thread, so divergence is reported as a deadlock.
#include <setjmp.h>
#include <ucontext.h>

#include <functional>
#include <utility>

#define __global__
#define __device__
#define __shared__ static

struct Index { unsigned x; };
struct Barrier { unsigned waiting = 0, generation = 0; };

static Index threadIdx, blockIdx, blockDim, gridDim;
static jmp_buf scheduler, fibers[1024];  // unlike swapcontext, these make no system call
static Barrier block_barrier, warp_barriers[32];
static std::function<void()> kernel_call;
static bool finished[1024], progressed;

[[gnu::noinline]] static void switch_fiber(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

static void wait_at_barrier(Barrier& barrier, unsigned thread_count) {
    const unsigned generation = barrier.generation;
    progressed = true;
    if (++barrier.waiting == thread_count) barrier = {0, generation + 1};
    while (barrier.generation == generation) switch_fiber(fibers[threadIdx.x], scheduler);
}

static void __syncthreads() { wait_at_barrier(block_barrier, blockDim.x); }
template <typename T> T atomicAdd(T* address, T value) { return std::exchange(*address, *address + value); }

template <typename T> T __shfl_xor_sync(unsigned, T value, int distance) {
    static T buffers[2][1024];  // alternating, so that one barrier is enough
    Barrier& barrier = warp_barriers[threadIdx.x / 32];
    T* shuffled = buffers[barrier.generation % 2];
    shuffled[threadIdx.x] = value;
    wait_at_barrier(barrier, 32);
    return shuffled[threadIdx.x ^ distance];
}

static void run_fiber() {
    while (true) {
        switch_fiber(fibers[threadIdx.x], scheduler);
        kernel_call();
        finished[threadIdx.x] = progressed = true;
    }
}

[[gnu::noinline]] static void start_fiber() {
    constexpr unsigned STACK_SIZE = 1 << 16;
    alignas(16) static char stacks[1024 * STACK_SIZE];  // no destructor: a timed-out kernel still runs at exit
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {&stacks[threadIdx.x * STACK_SIZE], 0, STACK_SIZE};
    makecontext(&context, run_fiber, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

static bool run_block() {
    static bool are_fibers_idle = false;  // false at first, and after a deadlock
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) {
        if (!are_fibers_idle) start_fiber();
        finished[threadIdx.x] = false;
    }
    are_fibers_idle = false;
    for (unsigned running_count = blockDim.x; running_count > 0;) {
        progressed = false;
        for (unsigned step = 0; step < blockDim.x; ++step) {
            // Odd blocks run their threads in reverse, which exposes a missing barrier.
            threadIdx.x = blockIdx.x % 2 ? blockDim.x - 1 - step : step;
            if (finished[threadIdx.x]) continue;
            switch_fiber(scheduler, fibers[threadIdx.x]);
            running_count -= finished[threadIdx.x];
        }
        if (!progressed) return false;
    }
    return are_fibers_idle = true;
}

// Like cuLaunchKernel, takes a pointer to each argument. Returns 1 if their count or a size is wrong, 2 on deadlock.
template <typename... Types>
static int launch(void (*kernel)(Types...), unsigned block_count, unsigned thread_count, void** values, const int* sizes) {
    int index = 0;
    if (!((sizes[index++] == sizeof(Types)) && ...) || sizes[index] != 0) return 1;
    kernel_call = [&] {
        [&]<size_t... I>(std::index_sequence<I...>) { kernel(*static_cast<Types*>(values[I])...); }(
            std::index_sequence_for<Types...>{});
    };
    blockDim.x = thread_count;
    gridDim.x = block_count;
    for (blockIdx.x = 0; blockIdx.x < block_count; ++blockIdx.x) {
        if (!run_block()) return 2;
    }
    return 0;
}

#define EXPORT(name)                                                                                             \
    extern "C" int launch_##name(unsigned block_count, unsigned thread_count, void** values, const int* sizes) { \
        return launch(name, block_count, thread_count, values, sizes);                                           \
    }
