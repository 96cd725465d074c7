#include "tools/common/model_tool.h"

#include "kernels/pool.h"
#include "lib/api/model.h"
#include "tools/common/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

static const Tool *inner;
static const ModelOptions *chosen;
static _Thread_local psi_model *own_model;

// How many records to work on at once.
static int count_jobs(const Model *model, const ModelOptions *options)
{
    enum { PACKED_GROWTH = 4 };                 // of weights, from the file to a back end, at most
    static const size_t LARGE_MODEL = 1U << 29; // bytes; it keeps a GPU busy with one record
    const Kernels *kernels = model->kernels;
    if (options->jobs)
        return options->jobs;
    if (!kernels->free_bytes || model->tensors.size > LARGE_MODEL)
        return 1;
    size_t each = PACKED_GROWTH * model->tensors.size + kernels->cache_bytes * 3 / 2;
    size_t jobs = MIN(kernels->free_bytes() / each, (size_t)MIN(kernels->queues, pool_threads()));
    return jobs ? (int)jobs : 1;
}

static int begin(Run *run)
{
    NEED(run->model = own_model = model_options_open(chosen));
    NEED(own_model->shipped || model_engine(own_model));
    run->jobs = inner->kind == TOOL_FILTER ? count_jobs(&own_model->file, chosen) : 1;
    return inner->begin ? inner->begin(run) : 0;
}

static int each(Run *run, Record *record)
{
    progress_note_part(record);
    return inner->each(run, record);
}

static void release(void)
{
    if (inner->release)
        inner->release();
    const char *tallied = getenv("PSI_TALLY");
    for (const psi_model *model = own_model; model && tallied && *tallied; model = model->other) {
        if (!model->engine)
            continue;
        EngineStats tally = engine_stats(model->engine);
        tool_warn("%" PRId64 " passes, %" PRId64 " tokens, %.6g operations", tally.passes,
                  tally.tokens, tally.operations);
    }
    psi_model_close(own_model);
    own_model = NULL;
}

int model_tool_main(const Tool *tool, const ModelOptions *options, int argc, char **argv)
{
    inner = tool;
    chosen = options;
    Tool outer = *tool;
    outer.begin = begin;
    outer.each = tool->each ? each : NULL;
    outer.release = release;
    return tool_main(&outer, argc, argv);
}

int points_store(const PointOptions *points, Record *record, bool any_frame)
{
    SCRATCH(arena);
    return points_take(points, record, any_frame, &arena, NULL) < 0 ? -1 : 0;
}
