// Attention over the cache.
#include "kernels/cpu/vector/softmax.h"
#include "kernels/pool.h"

typedef struct {
    Operand *out;
    const Operand *queries;
    const QueryBlock *blocks;
    int block_count;
    const Visit *visits;
    Heads heads;
} Attention;

INLINE void attend_head(const Attention *job, QueryBlock block, int head, const int size)
{
    OnlineSoftmax softmax;
    size_t width = (size_t)job->heads.heads * size;
    size_t first = block.first * width + (size_t)head * size;
    softmax_start(&softmax, job->queries + first, width, block.count, size);
    for (int v = 0; v < block.visits; v++) {
        const Visit *visit = &job->visits[block.first_visit + v];
        const Operand *keys = page_keys(visit->page, job->heads, head);
        softmax_visit(&softmax, visit, keys, visit->first - block.first, size);
    }
    softmax_finish(&softmax, job->out + first, width, block.count, size);
}

// One head at a time keeps its pages in the cache; later blocks see more, so they go first.
static void attend_task(void *context, int index, int thread)
{
    (void)thread;
    const Attention *job = context;
    QueryBlock block = job->blocks[job->block_count - 1 - index % job->block_count];
    if (job->heads.head_size == MOST_HEAD_SIZE)
        attend_head(job, block, index / job->block_count, MOST_HEAD_SIZE);
    else
        attend_head(job, block, index / job->block_count, MOST_HEAD_SIZE / 2);
}

void TUNED(attend)(void *out, const void *queries, const QueryBlock *blocks, int block_count,
                   const Visit *visits, Heads heads)
{
    Attention job = {out, queries, blocks, block_count, visits, heads};
    pool_run(block_count * heads.heads, attend_task, &job);
}
