// The stream of training examples. A thread reads one buffer ahead, and from shards the order
// depends on the seed alone, so that a cursor resumes it exactly.
#pragma once

#include "lib/train/data/shuffle.h"

#include <pthread.h>

typedef struct {
    const Record *record; // as `keep` left it
    int index;            // which of that record's examples
    Random random;        // this example's own, and new each time that it comes
    const Record *peers;  // the whole buffer, `record` included
    size_t peer_count;
    bool learned; // and not only scored; the loader leaves this to its caller
} Example;

// Start from a zeroed one.
typedef struct {
    ShardPosition buffer;
    int64_t taken;  // from that buffer
    int64_t serial; // examples so far
} DataCursor;

// A zeroed one is closed. It must not move while it is open.
typedef struct {
    ShardReader reader;
    DataCursor cursor; // of the next example
    bool begun;        // `current` is the cursor's buffer
    bool reading;      // `thread` has yet to be joined, and owns `next`
    pthread_t thread;
    ShuffleBuffer current, next;
} DataLoader;

MUST_CHECK int loader_open(DataLoader *loader, const Dataset *dataset, DataCursor cursor);
// 1 for an example, which lasts until the next call; 0 at the end or on a stop; -1 on failure.
MUST_CHECK int loader_next(DataLoader *loader, Example *example);
// Whether the dataset's `stop` has been set.
bool loader_is_stopped(const DataLoader *loader);
// Reads what is left of a pipe, for a few seconds at most, so that a short pipeline ends properly
// and its end marker is checked.
MUST_CHECK int loader_drain(DataLoader *loader);
void loader_close(DataLoader *loader);
