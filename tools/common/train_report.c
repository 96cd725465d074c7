#include "tools/common/train_report.h"

#include "tools/common/progress.h"
#include "tools/common/tool.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum { LINE_SIZE = 200 };
// Between lines. In a log the gap doubles from the first to the longest.
static const double TERMINAL_SECONDS = 0.5, FIRST_LOG_SECONDS = 5, LONGEST_LOG_SECONDS = 60;

static size_t parameter_count(const Parameters *parameters)
{
    size_t count = 0;
    for (int i = 0; i < parameters->tensor_count; i++)
        count += parameters->tensors[i].count;
    return count;
}

int report_plan(const Trainer *trainer)
{
    const MemoryPlan *plan = &trainer->plan;
    const TrainSettings *settings = trainer->settings;
    const TrainingTask *task = trainer->task;
    const Config *config = &task->config;
    const char *unit = plan->gpu ? "GPU" : "rank";
    printf("parameters: %zu\n", parameter_count(&task->learner->parameters));
    printf("pictures: %d pixels, in patches of %d, with a vocabulary of %d\n", config_side(config),
           config->patch, config->vocabulary);
    printf("%s per step: %zu at most, in %d %s of %zu\n", task->item_name,
           settings->batch * task->length, settings->batch, task->example_name, task->length);
    printf("TFLOP per step: %.3g\n", plan->step_flops / TERA);
    printf("optimizer: %s, at a peak rate of %.3g\n",
           settings->optimizer == OPTIMIZER_MUON ? "muon" : "adamw", settings->rate);
    printf("%ss: %d\n", unit, plan->ranks);
    printf("%s per pass: %d%s\n", task->example_name, plan->micro_batch,
           plan->recompute ? ", with recomputation" : "");
    printf("memory per %s: %.3g GiB of %.3g, of which the optimizer has %.3g\n", unit,
           (plan->learner_bytes + plan->optimizer_bytes) / GIB, plan->room / GIB,
           plan->optimizer_bytes / GIB);
    return output_flush(&(Output){stdout, "standard output"});
}

static void print_losses(FILE *line, const Learner *learner, const Totals *totals)
{
    for (int i = 0; i < learner->tally_count; i++)
        if (totals->tallies[i].count)
            fprintf(line, "  %s %.3g", learner->tally_names[i],
                    totals->tallies[i].loss / totals->tallies[i].count);
}

static void print_time_left(FILE *line, const Schedule *schedule, SchedulePosition began,
                            SchedulePosition now)
{
    double done = schedule_progress(schedule, now);
    double gained = done - schedule_progress(schedule, began);
    if (gained <= 0)
        return;
    fprintf(line, "  %s left",
            time_text(fmax(1 - done, 0) / gained * (now.seconds - began.seconds)).text);
}

static double seconds_to_wait(double elapsed)
{
    if (isatty(STDERR_FILENO))
        return TERMINAL_SECONDS;
    return fmin(FIRST_LOG_SECONDS + elapsed, LONGEST_LOG_SECONDS);
}

// A line covers the steps since the line before.
void report_step(const Trainer *trainer, const Totals *totals)
{
    static Totals recent;
    static double shown; // in the run's seconds
    for (size_t i = 0; i < sizeof recent / sizeof(double); i++)
        ((double *)&recent)[i] += ((const double *)totals)[i];
    SchedulePosition now = trainer->state.position;
    shown = fmax(shown, trainer->start.seconds);
    double seconds = now.seconds - shown;
    if (seconds < seconds_to_wait(shown - trainer->start.seconds))
        return;
    char text[LINE_SIZE] = {0};
    FILE *line = fmemopen(text, sizeof text - 1, "w");
    if (!line)
        return;
    fprintf(line, "step %" PRId64, now.step);
    print_time_left(line, &trainer->settings->schedule, trainer->start, now);
    print_losses(line, trainer->task->learner, &recent);
    fprintf(line, "  %.0f %s/s  %.3g TFLOP/s", recent.items / seconds, trainer->task->item_name,
            recent.flops / seconds / TERA);
    fclose(line);
    (isatty(STDERR_FILENO) ? tool_progress : tool_warn)("%s", text);
    shown = now.seconds;
    recent = (Totals){0};
}
