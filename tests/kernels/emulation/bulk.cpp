// Hopper's copy engine and signals. A copy spoils its target at once, and lands as late as it may:
// when its signal is awaited.
#include "tests/kernels/emulation/emulation.h"

#include <map>
#include <vector>

constexpr int WARP = 32, POISON = 0xff, ROW_CHUNKS = BOX_SIDE * sizeof(uint16_t) / sizeof(uint4);

struct Copy {
    void *to;
    std::vector<uint4> chunks;
};

struct Rounds {
    int warps, missing;
    long bytes;
    unsigned ended;
    std::vector<Copy> copies;

    void settle()
    {
        if (!missing && !bytes) {
            missing = warps;
            ended++;
        }
    }

    void land()
    {
        for (const Copy &copy : std::exchange(copies, {})) {
            memcpy(copy.to, copy.chunks.data(), copy.chunks.size() * sizeof(uint4));
            bytes -= copy.chunks.size() * sizeof(uint4);
        }
        settle();
    }
};

static std::map<const Signal *, Rounds> signals;

static Rounds &rounds_of(const Signal *signal)
{
    require(*signal == 0, "a signal must be opened, and never overwritten");
    return signals[signal];
}

// True in one lane, once all have come.
static bool is_chosen()
{
    __syncwarp();
    return threadIdx.x % WARP == 0;
}

bool describe_boxes(Boxes *boxes, const void *matrix, size_t rows, size_t columns)
{
    require_device(matrix, rows * columns * sizeof(uint16_t));
    *boxes = {(const uint16_t *)matrix, rows, columns};
    return ((uintptr_t)matrix | columns * sizeof(uint16_t)) % sizeof(uint4) == 0;
}

void open_signal(Signal *signal, int warps)
{
    *signal = 0;
    signals[signal] = {warps, warps};
}

void promise_bytes(Signal *signal, int bytes)
{
    if (!is_chosen())
        return;
    Rounds &rounds = rounds_of(signal);
    require(rounds.missing-- > 0, "a round must end before the next begins");
    rounds.bytes += bytes;
    rounds.settle();
}

void give_signal(Signal *signal)
{
    promise_bytes(signal, 0);
}

void await_signal(Signal *signal, unsigned round)
{
    Rounds &rounds = rounds_of(signal);
    __syncwarp();
    for (rounds.land(); rounds.ended == round; rounds.land())
        pause_warp();
    require(rounds.ended == round + 1, "only this round or the last can be awaited");
}

static void start_copy(void *to, std::vector<uint4> chunks, Signal *signal)
{
    require(is_dynamic_shared(to), "a bulk copy must go to aligned shared memory");
    memset(to, POISON, chunks.size() * sizeof(uint4));
    rounds_of(signal).copies.push_back({to, std::move(chunks)});
}

void fetch_box(uint4 *to, const Boxes &boxes, int row, int column, Signal *signal)
{
    if (!is_chosen())
        return;
    require((to - dynamic_shared()) % (8L * ROW_CHUNKS) == 0, "a box must start with the swizzle");
    std::vector<uint4> chunks((size_t)BOX_SIDE * ROW_CHUNKS);
    for (size_t y = 0; y < BOX_SIDE && row + y < boxes.rows; y++)
        for (size_t x = 0; x < ROW_CHUNKS && column + 8 * x < boxes.columns; x++)
            chunks[y * ROW_CHUNKS + (x ^ y % 8)] =
                ((const uint4 *)(boxes.matrix + (row + y) * boxes.columns + column))[x];
    start_copy(to, std::move(chunks), signal);
}

void fetch_bytes(void *to, const void *from, int bytes, Signal *signal)
{
    require(((uintptr_t)from | bytes) % sizeof(uint4) == 0, "a bulk copy must be of whole chunks");
    if (is_chosen())
        start_copy(to, {(const uint4 *)from, (const uint4 *)from + bytes / sizeof(uint4)}, signal);
}
