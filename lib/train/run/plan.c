#include "lib/train/run/plan.h"

#include <math.h>

// Items in a pass beyond which nothing gets faster.
enum { GPU_PASS_ITEMS = 1 << 17, CPU_PASS_ITEMS = 1 << 13 };
static const double DEFAULT_GPU_GIB = 78; // what is free on an H100 of "80 GB"
static const double USABLE_SHARE = 0.95;  // the rest is for libraries and the driver

MemoryPlan plan_machine(const TrainSettings *settings, const Kernels *kernels, int ranks)
{
    MemoryPlan plan = {settings->gpus ? settings->gpus : ranks,
                       settings->gpus || kernels->free_bytes};
    if (settings->memory)
        plan.room = settings->memory * GIB;
    else if (settings->gpus && !kernels->free_bytes)
        plan.room = DEFAULT_GPU_GIB * GIB;
    else
        plan.room = (double)device_room(kernels);
    return plan;
}

static bool fits(const MemoryPlan *plan)
{
    return plan->learner_bytes + plan->optimizer_bytes <= plan->room * USABLE_SHARE;
}

static Cost cost_of(const TrainingTask *task, int examples)
{
    Workload workload = {examples * task->length, task->length};
    return task->learner->methods->cost(task->learner, workload);
}

static int divide_up(int count, int by)
{
    return (count - 1) / by + 1;
}

static void shrink_passes(MemoryPlan *plan, const TrainSettings *settings, const TrainingTask *task)
{
    int share = divide_up(settings->batch, plan->ranks);
    int most = (int)((plan->gpu ? GPU_PASS_ITEMS : CPU_PASS_ITEMS) / task->length);
    most = settings->micro_batch ? settings->micro_batch : most > 1 ? most : 1;
    do {
        plan->micro_batch = divide_up(share, divide_up(share, most)); // in even passes
        plan->learner_bytes = (double)cost_of(task, plan->micro_batch).bytes;
        most = plan->micro_batch - 1;
    } while (!fits(plan) && most && !settings->micro_batch);
}

int plan_passes(MemoryPlan *plan, const TrainSettings *settings, TrainingTask *task,
                Optimizer *optimizer)
{
    plan->recompute =
        task->methods->checkpoint_activations && (plan->recompute || settings->recompute);
    if (plan->recompute)
        TRY(task->methods->checkpoint_activations(task));
    TRY(optimizer_plan(optimizer, &task->learner->parameters, task->learner->device.kernels,
                       settings->optimizer, plan->ranks));
    plan->optimizer_bytes = settings->evaluate ? 0 : (double)optimizer->bytes;
    plan->step_flops = cost_of(task, 1).flops * settings->batch;
    shrink_passes(plan, settings, task);
    if (fits(plan) || plan->recompute || !task->methods->checkpoint_activations)
        return 0;
    plan->recompute = true;
    return plan_passes(plan, settings, task, optimizer);
}

int plan_check(const MemoryPlan *plan)
{
    if (fits(plan))
        return 0;
    return FAIL("it will not fit: each %s needs %.3g GiB and can spare %.3g; more ranks, or a "
                "smaller --context, --micro-batch or model, need less",
                plan->gpu ? "GPU" : "rank", (plan->learner_bytes + plan->optimizer_bytes) / GIB,
                plan->room * USABLE_SHARE / GIB);
}
