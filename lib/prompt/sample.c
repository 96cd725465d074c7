#include "lib/prompt/sample.h"

#include "lib/model/taught.h"
#include "lib/prompt/list.h"
#include "lib/prompt/next_frame.h"
#include "lib/stream/registry.h"

#include <limits.h>
#include <string.h>

// The fields of one asked term, each with the leading axes [points][pokes][samples].
typedef struct {
    uint16_t *codes;
    uint8_t *given;
    float *entropy, *log_probability;
} Outputs;

typedef struct {
    Arena arena;
    Engine *engine;
    size_t mark; // the caller's nodes lie before it
    const Config *config;
    Prompt prompt;
    Succession succession; // with several frames
    int samples, frames;
    Random random;
    Outputs outputs[MOST_MODALITIES][MOST_FRAMES];
    int flow;           // its modality, or -1
    bool only_means;    // no frame or vector is asked for
    SampledList *lists; // [points][pokes][samples], when a list is
    Point *response;    // [points][pokes][samples][grid][grid], when flow at time 0 is asked for
    float *moving;      // [grid][grid], summed over those
} SampleJob;

static void job_free(SampleJob *job)
{
    engine_rewind(job->engine, job->mark);
    engine_check_questions(job->engine, true);
    arena_free(&job->arena);
}

static int add_outputs(SampleJob *job, Record *record, Token pointer)
{
    const Modality *modality = &job->config->modalities[pointer.modality];
    Outputs *outputs = &job->outputs[pointer.modality][pointer.time];
    int side = modality_side(job->config, modality);
    int shape[] = {job->prompt.points, job->prompt.pokes, job->samples, side, side,
                   modality->codes};
    const char *name = modality->name;
    NEED(outputs->codes = record_add_array(record, field_name("sampled", name, pointer.time).text,
                                           U16, 6, shape));
    NEED(outputs->entropy = record_add_array(record, field_name("entropy", name, pointer.time).text,
                                             F32, 5, shape));
    NEED(outputs->given =
             record_add_array(record, field_name("given", name, pointer.time).text, U8, 5, shape));
    NEED(outputs->log_probability = record_add_array(
             record, field_name("logprob", name, pointer.time).text, F32, 3, shape));
    if (pointer.modality != job->flow || pointer.time != 0 || modality->kind != KIND_GRID)
        return 0;
    shape[5] = 2;
    NEED(job->response = record_add_array(record, "response", F32, 6, shape));
    NEED(job->moving = ARENA_NEW(&job->arena, float, (size_t)side *side));
    return 0;
}

static int add_all_outputs(SampleJob *job, Tokenizer *tokenizer, Record *record)
{
    record_drop_derived(record, "sampled");
    bool any = false;
    job->only_means = true;
    const Group *groups = job->prompt.variants ? job->prompt.variants : job->prompt.groups;
    for (int i = 0; i < job->prompt.count * (job->prompt.variants ? job->prompt.pokes : 1); i++) {
        Token pointer = groups[i].pointer;
        if (!groups[i].asked || job->outputs[pointer.modality][pointer.time].codes)
            continue;
        bool recurs = job->frames > 1 && next_frame_recurs(&job->succession, pointer);
        for (int step = 0;
             pointer.modality != job->prompt.list && step < (recurs ? job->frames : 1); step++) {
            Token later = pointer;
            later.time += step;
            TRY(add_outputs(job, record, later));
        }
        TRY(fingerprint_store(record, &tokenizer->quantizers[pointer.modality]));
        const Modality *modality = &job->config->modalities[pointer.modality];
        job->only_means &= modality->kind != KIND_VECTOR && strcmp(modality->name, "rgb") != 0;
        any = true;
    }
    return any ? 0
               : FAIL("the prompt asks for nothing; in psi-seq's layout, rgb1:0 asks for frame 1, "
                      "and --score rates what is given");
}

// A later step's earlier frames are those of the steps before, which are already there.
static void collect_group(SampleJob *job, size_t rollout, const Group *group, int step)
{
    Token pointer = group->pointer;
    if (step && !next_frame_recurs(&job->succession, pointer))
        return;
    pointer.time += step;
    const Outputs *outputs = &job->outputs[pointer.modality][pointer.time];
    if (!outputs->codes)
        return;
    size_t side = modality_side(job->config, &job->config->modalities[pointer.modality]);
    size_t patch = pointer.y * side + pointer.x;
    size_t at = rollout * side * side + patch;
    memcpy(outputs->codes + at * group->count, group->codes, group->count * sizeof *group->codes);
    Summary summary = group->summary;
    outputs->given[at] = !group->asked;
    outputs->entropy[at] = summary.entropy;
    outputs->log_probability[rollout] += summary.log_probability;
    if (!job->response || pointer.modality != job->flow || pointer.time != 0)
        return;
    if (!group->asked)
        engine_flow_meaning(job->engine, group->codes[0], summary.mean);
    job->response[at] = (Point){summary.mean[MEAN_FLOW_X], summary.mean[MEAN_FLOW_Y]};
    job->moving[patch] += summary.mean[MEAN_MOVES];
}

static int start_rollout(const SampleJob *job, int index, Rollout *rollout, Arena *arena)
{
    const Prompt *prompt = &job->prompt;
    NEED(rollout->groups = ARENA_NEW(arena, Group, prompt->count + prompt->own_count));
    int branch = index / job->samples;
    rollout->count = prompt_branch(prompt, branch, rollout->groups);
    rollout->random = random_branch(random_branch(job->random, branch), index % job->samples);
    return 0;
}

static int complete(SampleJob *job, const CacheNode *prefix, Rollout *rollouts, int first,
                    int count, Sampler sampler)
{
    const Prompt *prompt = &job->prompt;
    if (prompt->list < 0)
        return rollouts_complete(job->engine, prefix, rollouts, count, sampler);
    for (size_t i = first; prompt->seeds && i < (size_t)first + count; i++)
        job->lists[i].seed = prompt->seeds + i / job->samples * 2;
    return lists_complete(job->engine, job->config, prompt->list, prefix, rollouts,
                          job->lists + first, count, sampler, &job->arena);
}

static int run_batch(SampleJob *job, const CacheNode *prefix, int first, int count, Sampler sampler)
{
    SCRATCH(arena);
    Rollout *rollouts = ARENA_NEW(&arena, Rollout, count);
    NEED(rollouts);
    for (int i = 0; i < count; i++)
        TRY(start_rollout(job, first + i, &rollouts[i], &arena));
    for (int step = 0; step < job->frames; step++) {
        for (int i = 0; step && i < count; i++)
            TRY(next_frame_prepare(&job->succession, &rollouts[i], (first + i) / job->samples, step,
                                   job->engine));
        size_t mark = engine_mark(job->engine);
        TRY(complete(job, prefix, rollouts, first, count, sampler));
        engine_rewind(job->engine, mark);
        for (int i = 0; i < count; i++) {
            for (int g = 0; g < job->prompt.shared; g++)
                collect_group(job, first + i, &job->prompt.groups[g], step);
            for (int g = 0; g < rollouts[i].count; g++)
                collect_group(job, first + i, &rollouts[i].groups[g], step);
        }
    }
    return 0;
}

static int run_all(SampleJob *job, int total, Sampler sampler)
{
    CacheNode *prefix = engine_root(job->engine, job->prompt.features);
    NEED(prefix);
    TRY(groups_feed(job->engine, prefix, job->prompt.groups, job->prompt.shared));
    TRY(engine_run(job->engine));
    Rollout typical;
    TRY(start_rollout(job, 0, &typical, &job->arena));
    int room = rollout_room(job->engine, &typical, sampler);
    if (job->prompt.list >= 0) { // which is seldom longer than a grid
        int lists = engine_room(job->engine, (1 + LIST_CODES) * config_patches(job->config));
        room = lists < room ? lists : room;
    }
    for (int done = 0, left = (total + room - 1) / room; left > 0; left--) {
        int count = (total - done) / left;
        TRY(run_batch(job, prefix, done, count, sampler));
        done += count;
    }
    return 0;
}

static int add_motion(SampleJob *job, Record *record, int total)
{
    Framing framing;
    TRY(framing_read(record, &framing));
    for (int i = 0; i < config_patches(job->config); i++)
        job->moving[i] /= (float)total;
    float *motion = record_add_array(record, "motion", F32, SHAPE(framing.height, framing.width));
    NEED(motion);
    return framing_enlarge(framing, job->moving, job->config->grid, motion);
}

psi_sampling psi_sampling_defaults(void)
{
    return (psi_sampling){.temperature = 0.6, .top_p = 1, .sequential = -1};
}

psi_sample_params psi_sample_defaults(void)
{
    return (psi_sample_params){psi_sampling_defaults(), .samples = 1, .frames = 1};
}

bool sampling_draws_flow(const psi_sampling *sampling)
{
    return sampling->sequential > 0 || sampling->parallel;
}

Sampler sampler_from(const psi_sampling *settings, bool one_by_one)
{
    int sequential = settings->sequential;
    if (sequential < 0)
        sequential = one_by_one && !settings->parallel ? INT_MAX : 0;
    return (Sampler){{(float)settings->temperature, settings->top_k, (float)settings->top_p},
                     sequential,
                     settings->parallel};
}

static Sampler choose_sampler(const psi_sample_params *settings, bool one_by_one)
{
    Sampler sampler = sampler_from(&settings->sampling, one_by_one);
    sampler.reveal = settings->reveal;
    sampler.certain = (float)settings->certain;
    return sampler;
}

int sample_record(Engine *engine, Tokenizer *tokenizer, const psi_sample_params *settings,
                  uint64_t seed, Record *record)
{
    const Config *config = &tokenizer->model->config;
    SCOPED(job_free)
    SampleJob job = {.engine = engine,
                     .mark = engine_mark(engine),
                     .config = config,
                     .samples = settings->samples,
                     .frames = settings->frames,
                     .random = random_for(seed, record_key(record)),
                     .flow = config_modality(config, "flow")};
    TRY(prompt_read(&job.prompt, tokenizer, record, &job.arena));
    if (job.prompt.variants && (settings->reveal || job.prompt.list >= 0))
        return FAIL("variants go with neither --reveal nor a list that is asked for");
    if (settings->reveal)
        TRY(prompt_add_truth(&job.prompt, config, record));
    prompt_drop_untaught_camera(&job.prompt, config, record);
    TRY(prompt_check_range(&job.prompt, config, record));
    // An assembled model draws plain noise, and its entropy says so, which suits trying a pipeline
    // out. A probe would turn the same noise into something that looks like an answer.
    engine_check_questions(engine, !taught_is_blank(&config->taught));
    if (job.frames > 1) {
        TRY(next_frame_open(&job.succession, &job.prompt, config, record, job.frames));
        job.prompt.shared = 0; // each rollout goes on from a frame of its own
    }
    if ((double)job.prompt.points * job.prompt.pokes * job.samples > LIMIT_POINTS &&
        job.prompt.list >= 0)
        return FAIL("more than %d lists are asked for", LIMIT_POINTS);
    TRY(add_all_outputs(&job, tokenizer, record));
    int total = job.prompt.points * job.prompt.pokes * job.samples;
    if (job.prompt.list >= 0)
        NEED(job.lists = ARENA_NEW(&job.arena, SampledList, total));
    // Flow, depth and the like are mostly asked for their means, which one parallel pass gives.
    if (total)
        TRY(run_all(&job, total, choose_sampler(settings, !job.only_means)));
    if (job.lists)
        TRY(lists_store(record, config, job.prompt.list, job.lists,
                        (int[]){job.prompt.points, job.prompt.pokes, job.samples}));
    return job.response && total ? add_motion(&job, record, total) : 0;
}
