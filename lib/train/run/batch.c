#include "lib/train/run/batch.h"

#include <jansson.h>
#include <time.h>

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int exchange(void *optimizer, int bucket)
{
    optimizer_exchange(optimizer, bucket);
    return 0;
}

// In the last pass each bucket of gradients leaves as soon as it is final.
static int run_pass(const Batching *batching, Totals *totals, bool last)
{
    Learner *learner = batching->task->learner;
    const void *batch = batching->task->methods->take(batching->task);
    if (!batching->optimizer)
        return batch ? learner->methods->evaluate(learner, batch, totals) : 0;
    if (batch && batching->task->methods->note_taught)
        batching->task->methods->note_taught(batching->task, batch);
    if (batch)
        return learner->methods->learn(learner, batch, totals,
                                       (BucketHook){last ? exchange : NULL, batching->optimizer});
    for (int bucket = learner->parameters.bucket_count - 1; last && bucket >= 0; bucket--)
        optimizer_exchange(batching->optimizer, bucket);
    return 0;
}

static int note_bad_input(BatchResult *result)
{
    result->sums.bad_input = 1;
    snprintf(result->cause, sizeof result->cause, "%s", error_text());
    return 0;
}

// Runs every pass but the last.
static int gather(Batching *batching, int64_t count, BatchResult *result)
{
    TrainingTask *task = batching->task;
    DataLoader *loader = &batching->loader;
    int waiting = 0;
    for (int64_t i = 0; i < count && !loader_is_stopped(loader); i++) {
        bool mine = i % batching->ranks->size == batching->ranks->rank;
        Example example;
        int got = mine || loader->reader.rereadable ? loader_next(loader, &example) : 1;
        if (got <= 0)
            return got ? note_bad_input(result) : 0;
        if (!mine)
            continue;
        if (waiting++ == batching->micro_batch) {
            TRY(run_pass(batching, &result->sums.totals, false));
            waiting = 1;
        }
        example.learned = batching->optimizer;
        if (task->methods->add(task, &example) < 0) {
            error_prefix("record '%s'", record_key(example.record));
            return note_bad_input(result);
        }
        result->sums.examples++;
    }
    return 0;
}

int batch_run(Batching *batching, int64_t count, BatchResult *result)
{
    BatchSums *sums = &result->sums;
    *result = (BatchResult){0};
    if (batching->optimizer)
        optimizer_clear(batching->optimizer);
    TRY(gather(batching, count, result));
    if (sums->bad_input || loader_is_stopped(&batching->loader))
        batching->task->methods->take(batching->task); // nobody will use it
    TRY(run_pass(batching, &sums->totals, true));
    if (batching->optimizer)
        TRY(optimizer_measure(batching->optimizer, &sums->squares));
    sums->signal = loader_is_stopped(&batching->loader);
    sums->clock = batching->ranks->rank ? 0 : clock_seconds();
    return ranks_status(batching->ranks->sum((double *)sums, sizeof *sums / sizeof(double)));
}

json_t *batch_scores(const Learner *learner, const Totals *totals)
{
    json_t *losses = json_object();
    for (int i = 0; i < learner->tally_count; i++)
        if (totals->tallies[i].count)
            json_object_set_new(losses, learner->tally_names[i],
                                json_real(totals->tallies[i].loss / totals->tallies[i].count));
    return json_pack("{s:f,s:o}", "loss", totals->weight ? totals->loss / totals->weight : 0,
                     "losses", losses);
}
