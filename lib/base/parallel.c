#include "lib/base/parallel.h"

#include "kernels/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int (*step)(void *context, int index);
    void *context;
    int failed; // the lowest index that did, or the count
    char *cause;
    pthread_mutex_t lock;
} Loop;

static void take_step(void *context, int index, int thread)
{
    (void)thread;
    Loop *loop = context;
    if (loop->step(loop->context, index) >= 0)
        return;
    pthread_mutex_lock(&loop->lock);
    if (index < loop->failed) {
        loop->failed = index;
        free(loop->cause);
        loop->cause = strdup(error_text());
    }
    pthread_mutex_unlock(&loop->lock);
}

int parallel_for(int count, int (*step)(void *context, int index), void *context)
{
    Loop loop = {step, context, count, NULL, PTHREAD_MUTEX_INITIALIZER};
    pool_run(count, take_step, &loop);
    int status = loop.failed < count ? FAIL("%s", loop.cause ? loop.cause : "out of memory") : 0;
    free(loop.cause);
    return status;
}
