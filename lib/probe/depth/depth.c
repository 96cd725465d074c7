#include "lib/probe/depth/depth.h"

#include "lib/probe/segment/score_map.h"
#include "lib/probe/track/trace.h"
#include "lib/prompt/builder.h"
#include "lib/stream/registry.h"
#include "lib/token/means.h"

#include <math.h>

static const float LEAST_PARALLAX = 1e-3F; // of the side; what moves less, or the wrong way, is far

typedef struct {
    const Prober *prober;
    const psi_depth_params *settings;
    const float *image;
    const uint8_t *all;
    float *parallax; // [grid][grid]: the mean move against the camera's, in model pixels
} Parallax;

psi_depth_params psi_depth_defaults(void)
{
    return (psi_depth_params){PSI_VIA_AUTO, .directions = 4, .baseline = 0.16, .samples = 1,
                              .sampling = psi_sampling_defaults()};
}

bool depth_moves_camera(const psi_depth_params *settings)
{
    psi_depth_params usual = psi_depth_defaults();
    return settings->via != PSI_VIA_AUTO || settings->directions != usual.directions ||
           settings->baseline != usual.baseline || settings->samples != usual.samples ||
           sampling_draws_flow(&settings->sampling);
}

bool depth_draws_views(const psi_depth_params *settings)
{
    return settings->via == PSI_VIA_VIEWS || settings->via == PSI_VIA_TRACERS;
}

// One pass gives the expectation of such tokens.
static bool reads_tokens(const Prober *prober, const psi_depth_params *settings)
{
    int index = config_modality(prober->config, "depth");
    const Modality *depth = index < 0 ? NULL : &prober->config->modalities[index];
    return !depth_moves_camera(settings) && depth && depth->relative && depth->channels == 1 &&
           !modality_has_nets(depth);
}

int depth_check_model(const Prober *prober, const psi_depth_params *settings)
{
    if (reads_tokens(prober, settings))
        return 0;
    if (!prober->rgb)
        return FAIL(
            "the model sees only features, and moving the camera takes one such as the starter");
    if (settings->via != PSI_VIA_TRACERS && prober_needs(prober, "flow") < 0)
        return FAIL_IN("only --via tracers does without flow tokens");
    if (!prober->camera)
        return FAIL("the model has no camera tokens that it was trained on, and depth comes from "
                    "their moves; psi-train --init teaches them, from records with poses");
    if (quantizer_vector_size(prober->camera) != POSE_VALUES)
        return FAIL("the model's camera does not have %d values", POSE_VALUES);
    const float move[POSE_VALUES] = {(float)settings->baseline, (float)settings->baseline};
    return quantizer_check_vector(prober->camera, move) < 0 ? FAIL_IN("the baseline") : 0;
}

static Point heading(const psi_depth_params *settings, int direction)
{
    return poke_move(direction, settings->directions, 1);
}

static int write_move(const Parallax *run, PromptBuilder *builder, int direction)
{
    const Prober *prober = run->prober;
    const psi_depth_params *settings = run->settings;
    Point way = heading(settings, direction);
    float pose[POSE_VALUES] = {way.x * settings->baseline, way.y * settings->baseline};
    TRY(builder_camera(builder, prober->camera, 0, pose));
    if (depth_draws_views(settings))
        return builder_ask(builder, (GridTerm){prober->rgb, 1, run->all});
    return builder_ask_means(builder, (GridTerm){prober->flow, 0, run->all},
                             sampler_from(&settings->sampling, false));
}

// Has the model state the flow to each generated view, in one more pass.
static int ask_flow_of_views(const Parallax *run, const PromptBuilder *prefix_builder,
                             PromptBuilder *builders)
{
    Sampler at_once = {{.top_p = 1}};
    for (PromptBuilder *builder = builders; builder < builders + run->settings->directions;
         builder++) {
        builder_mark_given(builder);
        TRY(builder_ask_means(builder, (GridTerm){run->prober->flow, 0, run->all}, at_once));
    }
    return builders_complete(run->prober->engine, prefix_builder, builders,
                             run->settings->directions, at_once);
}

static int read_flow(const Parallax *run, const PromptBuilder *builder, Point *moves)
{
    int patches = config_patches(run->prober->config);
    Summary *summaries = ARENA_NEW(builder->arena, Summary, patches);
    NEED(summaries);
    builder_summaries(builder, (GridTerm){run->prober->flow}, summaries);
    for (int i = 0; i < patches; i++)
        moves[i] = (Point){summaries[i].mean[MEAN_FLOW_X], summaries[i].mean[MEAN_FLOW_Y]};
    return 0;
}

// One tracer, on their common corner, stands for each block of two by two patches.
static int trace_view(const Parallax *run, const PromptBuilder *builder, Point *moves)
{
    Quantizer *rgb = run->prober->rgb;
    int side = config_side(rgb->config);
    int grid = rgb->config->grid;
    int blocks = (grid + 1) / 2;
    psi_track_params settings = psi_track_defaults(PSI_KL_TRACING);
    settings.zooms = 0; // a generated view has no finer detail to find
    float *view = ARENA_NEW(builder->arena, float, (size_t)side *side * 3);
    Trace *traces = ARENA_NEW(builder->arena, Trace, (size_t)blocks * blocks);
    NEED(view && traces);
    TRY(builder_decode(builder, (GridTerm){rgb, 1}, view));
    for (int i = 0; i < blocks * blocks; i++) {
        Point corner = view_undo(view_of_whole(side, side, blocks), pixel_place(i, blocks));
        traces[i] = (Trace){{run->image, F32, side, side, 3}, corner, corner};
    }
    ZoomPyramid pyramid = {{run->prober->engine, rgb->config, rgb, settings.tracer},
                           &settings,
                           builder->rollout.random,
                           {view, F32, side, side, 3}};
    TRY(trace_points(&pyramid, 0, 0, traces, blocks * blocks));
    for (int i = 0; i < grid * grid; i++) {
        const Trace *trace = &traces[i / grid / 2 * blocks + i % grid / 2];
        moves[i] = (Point){trace->to.x - trace->from.x, trace->to.y - trace->from.y};
    }
    return 0;
}

// What objects may do on their own cancels between opposite moves.
static int add_parallax(const Parallax *run, const PromptBuilder *builder, int direction)
{
    const psi_depth_params *settings = run->settings;
    int patches = config_patches(run->prober->config);
    Point *moves = ARENA_NEW(builder->arena, Point, patches);
    NEED(moves);
    TRY((settings->via == PSI_VIA_TRACERS ? trace_view : read_flow)(run, builder, moves));
    for (int i = 0; i < patches; i++)
        run->parallax[i] -= agreement(moves[i], heading(settings, direction)) /
                            (settings->directions * settings->samples);
    return 0;
}

static int take_sample(const Parallax *run, Random random)
{
    const psi_depth_params *settings = run->settings;
    SCRATCH(arena);
    PromptBuilder prefix_builder = builder_new(&arena, random);
    PromptBuilder *builders = ARENA_NEW(&arena, PromptBuilder, settings->directions);
    NEED(builders);
    TRY(builder_give(&prefix_builder, (GridTerm){run->prober->rgb, 0, run->all}, run->image));
    for (int i = 0; i < settings->directions; i++) {
        builders[i] = builder_new(&arena, random_branch(random, i + 1));
        TRY(write_move(run, &builders[i], i));
    }
    TRY(builders_complete(run->prober->engine, &prefix_builder, builders, settings->directions,
                          sampler_from(&settings->sampling, depth_draws_views(settings))));
    if (settings->via == PSI_VIA_VIEWS)
        TRY(ask_flow_of_views(run, &prefix_builder, builders));
    for (int i = 0; i < settings->directions; i++)
        TRY(add_parallax(run, &builders[i], i));
    return 0;
}

// Sets the parallax that the depth of the tokens would give.
static int read_tokens(const Parallax *run, Framing framing, Picture picture, Random random)
{
    const Config *config = run->prober->config;
    Quantizer *depth = tokenizer_get(run->prober->tokenizer, "depth", 1);
    SCRATCH(arena);
    Summary *summaries = ARENA_NEW(&arena, Summary, config_patches(config));
    NEED(depth && summaries);
    size_t mark = engine_mark(run->prober->engine);
    CachedView cached;
    TRY(view_cache(&cached, run->prober, picture, framing.view, random));
    TRY(view_ask(&cached, depth, summaries));
    engine_rewind(run->prober->engine, mark);
    for (int i = 0; i < config_patches(config); i++)
        run->parallax[i] =
            (float)run->settings->baseline * (float)framing.side *
            expf(-means_value(config, depth->modality, summaries[i].mean[MEAN_CODE]));
    return 0;
}

// Parallax, unlike depth, is linear across a plane, so it is what gets enlarged.
static int enlarge(const Parallax *run, Framing framing, Picture picture, float *depth)
{
    SCRATCH(arena);
    ScoreMap score_map = {framing, ARENA_NEW(&arena, float, (size_t)framing.side *framing.side)};
    NEED(score_map.scores);
    TRY(score_map_add(&score_map, framing, run->parallax, run->prober->config->grid,
                      1.0F / framing.side));
    if (!run->settings->coarse)
        TRY(score_map_sharpen(&score_map, picture, PATCH_REACH));
    TRY(framing_enlarge(framing, score_map.scores, framing.side, depth));
    // This takes the focal length to be the square's side.
    for (size_t i = 0; i < (size_t)picture.height * picture.width; i++)
        depth[i] = (float)run->settings->baseline / fmaxf(depth[i], LEAST_PARALLAX);
    return 0;
}

int depth_estimate(const Prober *prober, const psi_depth_params *settings, uint64_t seed,
                   Picture picture, float *depth)
{
    TRY(depth_check_model(prober, settings));
    const Config *config = prober->config;
    int side = config_side(config);
    // The picture is stretched to the square: padding would look like more floor and wall.
    View view = {{(float)side / picture.width, (float)side / picture.height}};
    Framing framing = {picture.height, picture.width, view, side};
    SCRATCH(arena);
    Parallax run = {prober, settings, framing_resample(&arena, framing, picture),
                    patches_inside(&arena, config, framing),
                    ARENA_NEW(&arena, float, config_patches(config))};
    NEED(run.image && run.all && run.parallax);
    Random random = random_for(seed, "depth");
    if (reads_tokens(prober, settings))
        TRY(read_tokens(&run, framing, picture, random));
    else
        for (int i = 0; i < settings->samples; i++)
            TRY(take_sample(&run, random_branch(random, i)));
    return enlarge(&run, framing, picture, depth);
}

int depth_record(const Prober *prober, const psi_depth_params *settings, uint64_t seed,
                 Record *record)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    Picture picture = picture_of(frames, 0);
    TRY(record_drop_stale(record, "depth"));
    float *depth = record_add_array(record, "depth", F32, SHAPE(picture.height, picture.width));
    NEED(depth);
    TRY(record_set(record, "depth.estimated", BOOL_VALUE(true)));
    return depth_estimate(prober, settings, seed, picture, depth);
}
