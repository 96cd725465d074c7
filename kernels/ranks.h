// The processes that train one model together, and what they exchange.
//
// Every rank must make the same calls in the same order. Pointers are to the kernel table's memory
// unless they are marked "host". Whatever can fail returns NULL or the cause of the first failure,
// which is kept. A rank that has died, or that lags by more than `patience`, is a failure.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Ranks Ranks;

// `bounds`, [size + 1] on the host, deals out a stretch of an array: rank r owns the items from
// bounds[r] up to bounds[r + 1], which may be none. Equal shares are the fastest. `bounds` may be
// reused at once.
struct Ranks {
    const char *name;
    int rank, size;
    double patience; // seconds

    // Each starts once the kernels queued before it are done, and runs beside those queued after.
    // Until `wait`, nothing else may write the stretch, nor read what is to change.
    // Sets each owner's share to the sum over all ranks. The rest of the stretch is then undefined.
    void (*reduce)(float *values, const size_t *bounds);
    // Copies each owner's share to all ranks.
    void (*spread)(void *items, size_t item_bytes, const size_t *bounds);
    // Returns when all of those are done.
    const char *(*wait)(void);

    // These two block. All ranks get the same bits.
    const char *(*sum)(double *host, int count);
    const char *(*broadcast)(void *host, size_t bytes); // from rank 0

    // The last call after a success, by all ranks together.
    void (*leave)(void);
    // The last call after a failure, by any rank, once it has printed the cause and before it
    // frees memory that an exchange may be using.
    // Under a launcher it ends the whole job with status 1 and does not return.
    void (*abort)(void);
};

// Seconds: enough for one rank to write the largest checkpoint while the others wait.
enum { RANKS_PATIENCE = 1800 };
#define RANKS_SILENT \
    "another rank has not answered for %g s; PSI_RANK_TIMEOUT sets how long to wait"

// One process on its own, on any kernel table: every exchange is already done.
extern const Ranks RANKS_ALONE;

// What libpsi-mpi.so exports: ranks whose kernels use host memory. NULL, with a cause, on failure.
const Ranks *ranks_mpi(double patience, const char **cause);

#ifdef __cplusplus
}
#endif
