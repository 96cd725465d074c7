// Ranks over MPI, as a plug-in, so that nothing else needs MPI to build or to start.
//
// No call blocks inside MPI, where a silent rank would hold it for ever: each is started, then
// polled against the clock.
#include "kernels/ranks.h"

#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_REQUESTS = 1024, NAP_MICROSECONDS = 200 };
// MPI counts in int, and a reduction keeps copies of its piece until it ends.
static const size_t PIECE_BYTES = 16 << 20;
// A short wait spins. A long one sleeps, and leaves the core to a rank that still works.
static const double SPINNING_SECONDS = 0.002;

static Ranks ranks;
static MPI_Request requests[MOST_REQUESTS];
static int request_count;
static char failure[MPI_MAX_ERROR_STRING + sizeof "MPI: "];

static bool succeeded(int status)
{
    char cause[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (status != MPI_SUCCESS && !*failure) {
        MPI_Error_string(status, cause, &length);
        snprintf(failure, sizeof failure, "MPI: %.*s", length, cause);
    }
    return status == MPI_SUCCESS;
}

static const char *wait_for_all(void)
{
    double start = MPI_Wtime();
    for (int done = 0; !*failure;) {
        if (succeeded(MPI_Testall(request_count, requests, &done, MPI_STATUSES_IGNORE)) && done)
            break;
        double waited = MPI_Wtime() - start;
        if (waited > ranks.patience)
            snprintf(failure, sizeof failure, RANKS_SILENT, ranks.patience);
        else if (waited > SPINNING_SECONDS)
            usleep(NAP_MICROSECONDS);
        else
            sched_yield();
    }
    request_count = 0;
    return *failure ? failure : NULL;
}

// NULL after a failure, when nothing more may start.
static MPI_Request *next_request(void)
{
    if (request_count == MOST_REQUESTS)
        wait_for_all();
    return *failure ? NULL : &requests[request_count++];
}

typedef int Start(void *piece, int bytes, int owner, MPI_Request *request);

static int start_reduction(void *piece, int bytes, int owner, MPI_Request *request)
{
    bool own = owner == ranks.rank;
    return MPI_Ireduce(own ? MPI_IN_PLACE : piece, own ? piece : NULL, bytes / (int)sizeof(float),
                       MPI_FLOAT, MPI_SUM, owner, MPI_COMM_WORLD, request);
}

static int start_broadcast(void *piece, int bytes, int owner, MPI_Request *request)
{
    return MPI_Ibcast(piece, bytes, MPI_BYTE, owner, MPI_COMM_WORLD, request);
}

static void start_pieces(Start *start, char *memory, size_t bytes, int owner)
{
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        size_t piece = bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES;
        MPI_Request *request = next_request();
        if (request)
            succeeded(start(memory + done, (int)piece, owner, request));
    }
}

static void start_shares(Start *start, char *items, size_t item_bytes, const size_t *bounds)
{
    for (int owner = 0; owner < ranks.size; owner++)
        start_pieces(start, items + bounds[owner] * item_bytes,
                     (bounds[owner + 1] - bounds[owner]) * item_bytes, owner);
}

static void reduce(float *values, const size_t *bounds)
{
    start_shares(start_reduction, (char *)values, sizeof *values, bounds);
}

static void spread(void *items, size_t item_bytes, const size_t *bounds)
{
    start_shares(start_broadcast, items, item_bytes, bounds);
}

static const char *broadcast(void *host, size_t bytes)
{
    start_pieces(start_broadcast, host, bytes, 0);
    return wait_for_all();
}

// MPI only advises that every rank of an all-reduce get the same bits.
static const char *sum(double *host, int count)
{
    MPI_Request *request = next_request();
    if (request)
        succeeded(MPI_Iallreduce(MPI_IN_PLACE, host, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                                 request));
    wait_for_all();
    return broadcast(host, count * sizeof *host);
}

static void leave(void)
{
    MPI_Finalize();
}

static void abort_job(void)
{
    MPI_Abort(MPI_COMM_WORLD, 1);
}

const Ranks *ranks_mpi(double patience, const char **cause)
{
    int threading = 0;
    ranks = (Ranks){
        .name = "mpi",
        .patience = patience,
        .reduce = reduce,
        .spread = spread,
        .wait = wait_for_all,
        .sum = sum,
        .broadcast = broadcast,
        .leave = leave,
        .abort = abort_job,
    };
    *cause = failure;
    return succeeded(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading)) &&
                   succeeded(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)) &&
                   succeeded(MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank)) &&
                   succeeded(MPI_Comm_size(MPI_COMM_WORLD, &ranks.size))
               ? &ranks
               : NULL;
}
