// Training's attention on Hopper, forward. Each block stays, and takes one share after another.
//
// Queries and keys are normalised, so scores are small, and 2 ^ score is taken as it is, with no
// running peak. A row whose weights do leave the range of floats shows it in its log_sum, and
// causal.cu then does that row's block again.
#include "kernels/cuda/hopper.cuh"

constexpr int RING_BYTES = 192 << 10;

// The ring brings a share's queries, then keys and values by turns, from the last tile to the
// first.
template <int SIZE> struct Forward {
    using Rows = Tile<OWN_ROWS, SIZE>;
    static constexpr int SLOTS = RING_BYTES / sizeof(Rows);
    Ring<Rows, SLOTS> ring;
    Share shares[SLOTS]; // beside their queries; one of no length ends the work
    Baton baton;

    DEVICE Forward &get()
    {
        return *(Forward *)dynamic_shared();
    }
};

// Each block draws one ticket too many, and the last of those sets the counter back to 0.
DEVICE Share next_share(const Shares &shares, unsigned *tickets)
{
    for (;;) {
        int ticket = threadIdx.x % WARP ? 0 : atomicInc(tickets, shares.count + gridDim.x - 1);
        ticket = warp_uniform(ticket);
        if (ticket >= shares.count)
            return {};
        if (Share share = shares.at(ticket, true); share.first < share.length)
            return share;
    }
}

template <int SIZE> DEVICE void serve(const Boxes &qkv, const Shares &shares, unsigned *tickets)
{
    auto &shared = Forward<SIZE>::get();
    for (unsigned turn = 0;;) {
        Share share = next_share(shares, tickets);
        auto fetch = [&](int part, int first) {
            auto &tile = shared.ring.await_room(turn);
            promise_bytes(shared.ring.filling(turn), sizeof tile);
            fetch_rows(tile, qkv, share, shares.sequences.heads, part, first,
                       shared.ring.filling(turn++));
        };
        shared.ring.await_room(turn);
        shared.shares[turn % shared.SLOTS] = share;
        if (!share.length)
            return give_signal(shared.ring.filling(turn));
        fetch(QUERY, share.first);
        for (int first = share.first; first >= 0; first -= OWN_ROWS) {
            fetch(KEY, first);
            fetch(VALUE, first);
        }
    }
}

// A holding group's place in the ring.
template <int SIZE> struct Holder {
    int group;
    unsigned turn, round;

    DEVICE auto &ring()
    {
        return Forward<SIZE>::get().ring;
    }

    // With the keys of the next turn. It takes the baton.
    __device__ void start_scores(float (&scores)[OWN_ROWS / 8][4],
                                 uint32_t (&queries)[SIZE / 16][4])
    {
        auto &keys = ring().await_filled(turn + 1);
        Forward<SIZE>::get().baton.take(group, round++);
        start_product<SIZE / 16, false>(
            scores, [&](int run) { return &queries[run][0]; },
            [&](int run) { return keys.from(0, 16 * run); });
    }

    __device__ void pass_baton() const
    {
        Forward<SIZE>::get().baton.pass(group);
    }
};

DEVICE void take_powers(float (&scores)[OWN_ROWS / 8][4], float (&mass)[2])
{
    FOR_RUN (f, OWN_ROWS / 8)
        FOR_RUN (i, 4)
            mass[i / 2] += scores[f][i] = quick_exp2(scores[f][i]);
    pin_all(scores);
}

// Each tile's values are added while the next one's scores become weights.
template <int SIZE>
DEVICE void sum_values(float (&sums)[SIZE / 8][4], float (&mass)[2], Holder<SIZE> &holder,
                       int earlier_tiles)
{
    auto &ring = holder.ring();
    uint32_t queries[SIZE / 16][4], weights[OWN_ROWS / 16][4];
    float scores[OWN_ROWS / 8][4];
    auto &own = ring.await_filled(holder.turn);
    FOR_RUN (run, SIZE / 16)
        load_tiles(queries[run], own.square(run));
    pin_all(queries);
    holder.start_scores(scores, queries);
    holder.pass_baton();
    await_products<0>(scores);
    ring.release(holder.turn++);
    ring.release(holder.turn++);
    hide_later_keys(scores, 0);
    take_powers(scores, mass);
    round_weights(weights, scores);
    auto *values = &ring.await_filled(holder.turn);
#pragma unroll 1
    for (int tile = 0; tile < earlier_tiles; tile++, holder.turn += 2) {
        holder.start_scores(scores, queries);
        start_adding(sums, weights, *values);
        holder.pass_baton();
        await_products<1>(scores);
        ring.release(holder.turn + 1);
        take_powers(scores, mass);
        values = &ring.await_filled(holder.turn + 2); // its branch keeps the next wait this late
        await_products<0>(sums);
        ring.release(holder.turn);
        round_weights(weights, scores);
    }
    start_adding(sums, weights, *values);
    await_products<0>(sums);
    ring.release(holder.turn++);
}

template <int SIZE> DEVICE void hold(int group, uint16_t *out, float *log_sums, const Sequences &s)
{
    auto &shared = Forward<SIZE>::get();
    for (Holder<SIZE> holder = {group};;) {
        shared.ring.await_filled(holder.turn);
        Share share = shared.shares[holder.turn % shared.SLOTS];
        if (!warp_uniform(share.length))
            return;
        float sums[SIZE / 8][4] = {}, masses[2] = {};
        sum_values(sums, masses, holder, warp_uniform(share.first / OWN_ROWS));
        FOR_RUN (half, 2) {
            float mass = reduce_lanes<Sum, 4>(masses[half]);
            size_t row = share.start + share.first + lane_row(half);
            if (share.first + lane_row(half) < share.length) {
                store_half(out + (row * s.heads + share.head) * SIZE, sums, half,
                           quick_inverse(mass));
                if (threadIdx.x % 4 == 0)
                    log_sums[(size_t)share.head * s.rows + row] = log2f(mass);
            }
        }
    }
}

template <int SIZE>
static __global__ __launch_bounds__(HOPPER_THREADS,
                                    1) void attend_shares(uint16_t *out, float *log_sums,
                                                          const __grid_constant__ Boxes qkv,
                                                          Shares shares, unsigned *tickets)
{
    auto &shared = Forward<SIZE>::get();
    play_roles<FETCHING_REGISTERS>(
        [&] {
            shared.ring.open(1, HOLDING_WARPS);
            shared.baton.open();
        },
        [&](bool first_warp) {
            if (first_warp)
                serve<SIZE>(qkv, shares, tickets);
        },
        [&](int group) { hold<SIZE>(group, out, log_sums, shares.sequences); });
}

template <int SIZE>
void hopper_forward(void *out, float *log_sums, const void *qkv, const Sequences *s)
{
    static thread_local auto *tickets = (unsigned *)gpu_allocate(sizeof(unsigned));
    if (!tickets)
        succeeded(cudaErrorMemoryAllocation, "attend");
    Shares shares(*s);
    launch({"attend", dim3(std::min(shares.count, gpu.multiprocessors)), HOPPER_THREADS,
            sizeof(Forward<SIZE>)},
           attend_shares<SIZE>, (uint16_t *)out, log_sums, boxes_of(qkv, *s, PARTS), shares,
           tickets);
}

template decltype(train_attend) hopper_forward<64>;
template decltype(train_attend) hopper_forward<128>;
