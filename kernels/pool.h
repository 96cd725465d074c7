// The process's worker threads.
//
// The caller takes tasks too and waits only for tasks that a worker has begun. A pipeline runs
// several tools on the same cores, and there a barrier, as OpenMP's, would stall each of a model's
// many short steps for as long as any one worker is off its core.
#pragma once

// Sets how many threads share the work, the caller included; 0 means one for each usable CPU.
// Call it before the first pool_run, which otherwise takes 0.
void pool_start(int threads);
int pool_threads(void);

// Calls `task` for each index below `count`, roughly in order, and returns when all are done.
// `thread` is below pool_threads() and names scratch space that no other running task uses.
// A task that calls it runs the inner tasks itself, as does a thread that finds the workers taken.
typedef void (*PoolTask)(void *context, int index, int thread);
void pool_run(int count, PoolTask task, void *context);
// Adds to the number of threads that are busy with work of their own. While there are several, they
// are taken to fill the cores, and each runs its tasks itself.
void pool_share(int change);
