#include "lib/model/round.h"

#include "kernels/number.h"
#include "kernels/pool.h"
#include "lib/base/vectorised.h"

#include <sys/param.h>

enum { TASK_ROWS = 32, CHUNK = 1024 };

typedef struct {
    Weights from;
    int8_t *integers;
    float *scales;
} Rounding;

// So many weights from that one on, as float32: where they lie, or else in `room`.
static inline const float *floats_at(const Weights *from, size_t at, size_t count, float *room)
{
    if (from->format == FORMAT_F32)
        return (const float *)from->data + at;
    const uint16_t *halves = (const uint16_t *)from->data + at;
    for (size_t i = 0; from->format == FORMAT_F16 && i < count; i++)
        room[i] = float_from_f16(halves[i]);
    for (size_t i = 0; from->format == FORMAT_BF16 && i < count; i++)
        room[i] = float_from_bf16(halves[i]);
    return room;
}

// Returns the step between the integers.
VECTORISED static float round_row(const Weights *from, size_t row, int8_t *restrict integers)
{
    size_t first = row * from->inputs, end = first + from->inputs;
    float room[CHUNK], largest = 0;
    for (size_t at = first; at < end; at += CHUNK) {
        size_t count = MIN(CHUNK, end - at);
        float both[] = {largest, largest_size(floats_at(from, at, count, room), count)};
        largest = largest_size(both, 2);
    }
    if (integers && !isnormal(largest / INT8_MAX))
        memset(integers + first, 0, from->inputs);
    for (size_t at = first; integers && isnormal(largest / INT8_MAX) && at < end; at += CHUNK) {
        size_t count = MIN(CHUNK, end - at);
        const float *values = floats_at(from, at, count, room), density = INT8_MAX / largest;
        for (size_t i = 0; i < count; i++)
            integers[at + i] =
                (int8_t)((int)(values[i] * density + (INT8_MAX + 1.5F)) - (INT8_MAX + 1));
    }
    return largest / INT8_MAX;
}

static void round_rows(void *context, int task, int thread)
{
    (void)thread;
    const Rounding *job = context;
    for (int row = task * TASK_ROWS; row < MIN((task + 1) * TASK_ROWS, job->from.outputs); row++) {
        float scale = round_row(&job->from, row, job->integers);
        if (job->scales)
            job->scales[row] = scale;
    }
}

void weights_round(const Weights *from, int8_t *integers, float *scales)
{
    pool_run((from->outputs + TASK_ROWS - 1) / TASK_ROWS, round_rows,
             &(Rounding){*from, integers, scales});
}
