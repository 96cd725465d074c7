#include "lib/probe/view.h"

#include "lib/model/taught.h"
#include "lib/probe/segment/score_map.h"

#include <string.h>
#include <sys/param.h>

enum { COLOURS = 3 };

// Differences this small, squared and in colours of 0 to 1, are the quantizer's own.
static const float QUANTIZER_NOISE = 1e-3F;

static int open_quantizer(const Prober *prober, Quantizer **quantizer, const char *name,
                          int channels, bool if_taught)
{
    int index = config_modality(prober->config, name);
    if (index >= 0 && (!if_taught || taught_takes(prober->config, index)))
        NEED(*quantizer = tokenizer_get(prober->tokenizer, name, channels));
    return 0;
}

int prober_open(Prober *prober, Engine *engine, Tokenizer *tokenizer)
{
    *prober = (Prober){engine, &tokenizer->model->config, tokenizer};
    TRY(open_quantizer(prober, &prober->rgb, "rgb", COLOURS, false));
    TRY(open_quantizer(prober, &prober->flow, "flow", FLOW_CHANNELS, false));
    TRY(open_quantizer(prober, &prober->camera, "camera", 0, true));
    if (!config_features(prober->config))
        return prober_needs(prober, "rgb");
    return open_quantizer(prober, &prober->features, "features", ANY, prober->rgb);
}

int prober_needs(const Prober *prober, const char *modality)
{
    return config_modality(prober->config, modality) < 0 ? -1 : 0;
}

Point prober_move(const Prober *prober, psi_poke_pattern pattern, int direction)
{
    return poke_move(direction, pattern.directions, poke_length(prober->config, pattern.length));
}

// Lists every patch but one, or that one alone. -1 names none.
static uint8_t *list_patches(Arena *arena, const Config *config, int one, bool others)
{
    uint8_t *listed = ARENA_NEW(arena, uint8_t, config_patches(config));
    for (int i = 0; listed && i < config_patches(config); i++)
        listed[i] = (i == one) != others;
    return listed;
}

// Lists the seen patches but for one. -1 names none.
static uint8_t *list_seen(Arena *arena, const CachedView *cached, int but)
{
    int grid = cached->prober->config->grid;
    uint8_t *listed = ARENA_NEW(arena, uint8_t, (size_t)grid * grid);
    for (int y = cached->seen.y0; listed && y < cached->seen.y1; y++)
        for (int x = cached->seen.x0; x < cached->seen.x1; x++)
            listed[y * grid + x] = y * grid + x != but;
    return listed;
}

// The patches that were not seen take the summary of the nearest that was.
static void extend_summaries(const CachedView *cached, Summary *summaries)
{
    Box seen = cached->seen;
    for (int y = 0, grid = cached->prober->config->grid; y < grid; y++)
        for (int x = 0; x < grid; x++)
            summaries[y * grid + x] = summaries[MIN(MAX(y, seen.y0), seen.y1 - 1) * grid +
                                                MIN(MAX(x, seen.x0), seen.x1 - 1)];
}

static int give_features(CachedView *cached, PromptBuilder *builder)
{
    const Prober *prober = cached->prober;
    int8_t *codes = arena_alloc(builder->arena, config_patches(prober->config),
                                prober->features->modality->channels);
    NEED(codes);
    TRY(features_of_picture(&prober->tokenizer->encoder, prober->features, cached->picture,
                            cached->framing.view, codes));
    cached->seen = patches_shown(prober->config, cached->framing);
    return builder_give_features(builder, prober->features, codes);
}

static int give_colours(const CachedView *cached, PromptBuilder *builder)
{
    const float *image = framing_resample(builder->arena, cached->framing, cached->picture);
    const uint8_t *all = list_patches(builder->arena, cached->prober->config, -1, true);
    NEED(image && all);
    return builder_give(builder, (GridTerm){cached->prober->rgb, 0, all}, image);
}

int view_cache(CachedView *cached, const Prober *prober, Picture picture, View view, Random random)
{
    const Config *config = prober->config;
    *cached = (CachedView){prober,
                           picture,
                           {picture.height, picture.width, view, config_side(config)},
                           random,
                           .seen = {0, 0, config->grid, config->grid}};
    SCRATCH(arena);
    PromptBuilder prefix_builder = builder_new(&arena, random);
    if (prober->features)
        TRY(give_features(cached, &prefix_builder));
    if (prober->rgb)
        TRY(give_colours(cached, &prefix_builder));
    TRY(builder_camera(&prefix_builder, prober->camera, 0, NULL));
    NEED(cached->segment = builder_cache(prober->engine, &prefix_builder));
    return 0;
}

int view_ask(const CachedView *cached, Quantizer *grid, Summary *summaries)
{
    SCRATCH(arena);
    uint8_t *asked = list_seen(&arena, cached, -1);
    NEED(asked);
    GridTerm term = {grid, 0, asked};
    Sampler at_once = {.sampling.top_p = 1};
    PromptBuilder builder = builder_new(&arena, cached->random);
    if (grid == cached->prober->flow)
        TRY(builder_hold_corners(&builder, grid, -1, asked));
    TRY(builder_ask_means(&builder, term, at_once));
    TRY(builders_complete_after(cached->prober->engine, cached->segment, &builder, 1, at_once));
    builder_summaries(&builder, term, summaries);
    extend_summaries(cached, summaries);
    return 0;
}

int view_motion(const CachedView *cached, float *motion)
{
    int patches = config_patches(cached->prober->config);
    SCRATCH(arena);
    Summary *summaries = ARENA_NEW(&arena, Summary, patches);
    NEED(summaries);
    TRY(view_ask(cached, cached->prober->flow, summaries));
    for (int i = 0; i < patches; i++)
        motion[i] = summaries[i].mean[MEAN_MOVES];
    return 0;
}

// The codes of each poke's move, [count][codes].
static uint16_t *encode_moves(Quantizer *flow, const Poke *pokes, size_t count, Arena *arena)
{
    Point *moves = ARENA_NEW(arena, Point, count);
    uint16_t *codes = moves ? ARENA_NEW(arena, uint16_t, count * flow->modality->codes) : NULL;
    for (size_t i = 0; codes && i < count; i++)
        moves[i] = pokes[i].move;
    return codes && quantizer_encode_flats(flow, &moves->x, (int)count, codes) == 0 ? codes : NULL;
}

static int write_flow_poke(const CachedView *cached, PromptBuilder *builder, Poke poke,
                           const uint16_t *codes, Sampler pace)
{
    Quantizer *flow = cached->prober->flow;
    int patch = patch_at(flow->config, view_apply(cached->framing.view, poke.at));
    SCRATCH(arena);
    uint8_t *rest = list_seen(&arena, cached, patch);
    NEED(rest);
    TRY(builder_hold_corners(builder, flow, patch, rest));
    TRY(builder_give_patch(builder, flow, 0, patch, codes));
    return builder_ask_means(builder, (GridTerm){flow, 0, rest}, pace);
}

static int read_flow(const CachedView *cached, const PromptBuilder *builder, Poke poke, float *map)
{
    Quantizer *flow = cached->prober->flow;
    SCRATCH(arena);
    Summary *summaries = ARENA_NEW(&arena, Summary, config_patches(flow->config));
    NEED(summaries);
    summaries[patch_at(flow->config, view_apply(cached->framing.view, poke.at))] =
        (Summary){.mean = {[MEAN_FLOW_X] = poke.move.x, [MEAN_FLOW_Y] = poke.move.y}};
    builder_summaries(builder, (GridTerm){flow}, summaries);
    extend_summaries(cached, summaries);
    for (int i = 0; i < config_patches(flow->config); i++)
        map[i] += agreement((Point){summaries[i].mean[MEAN_FLOW_X], summaries[i].mean[MEAN_FLOW_Y]},
                            poke.move);
    return 0;
}

// The view's picture as it would be if all of it moved.
static float *resample_moved(const CachedView *cached, Arena *arena, Point move)
{
    Framing moved = cached->framing;
    moved.view = view_then(moved.view, (View){{1, 1}, move});
    return framing_resample(arena, moved, cached->picture);
}

// Frame 1 gets the moved patch, and its corners unmoved to say that the ground stays.
static int write_rgb_poke(const CachedView *cached, PromptBuilder *builder, Poke poke)
{
    Quantizer *rgb = cached->prober->rgb;
    const Config *config = rgb->config;
    Point from = view_apply(cached->framing.view, poke.at);
    int patch = patch_at(config, (Point){from.x + poke.move.x, from.y + poke.move.y});
    SCRATCH(arena);
    const float *still = resample_moved(cached, &arena, (Point){0, 0});
    const float *moved = resample_moved(cached, &arena, poke.move);
    uint8_t *poked = list_patches(&arena, config, patch, false);
    uint8_t *held = list_patches(&arena, config, -1, false);
    uint8_t *rest = list_patches(&arena, config, patch, true);
    NEED(still && moved && poked && held && rest);
    for (int i = 0; i < CORNERS; i++) {
        held[corner_patch(config, i)] = corner_patch(config, i) != patch;
        rest[corner_patch(config, i)] = false;
    }
    TRY(builder_give(builder, (GridTerm){rgb, 1, held}, still));
    TRY(builder_give(builder, (GridTerm){rgb, 1, poked}, moved));
    return builder_ask(builder, (GridTerm){rgb, 1, rest});
}

// A patch follows the poke as far as the generated frame, where the patch would land, is more like
// the moved picture than the still one. All three have been through the quantizer.
static int read_rgb(const CachedView *cached, const PromptBuilder *builder, Poke poke, float *map)
{
    enum { STILL, MOVED, KINDS };
    GridTerm term = {cached->prober->rgb, 1};
    const Config *config = term.quantizer->config;
    int side = cached->framing.side;
    SCRATCH(arena);
    float *made = resample_moved(cached, &arena, (Point){0, 0});
    float *errors = arena_alloc(&arena, (size_t)side * side, sizeof(float[KINDS]));
    float(*pooled)[KINDS] = arena_alloc(&arena, config_patches(config), sizeof *pooled);
    NEED(made && errors && pooled);
    TRY(builder_decode(builder, term, made));
    for (int kind = STILL; kind < KINDS; kind++) {
        float *image = resample_moved(cached, &arena, kind == MOVED ? poke.move : (Point){0, 0});
        NEED(image);
        TRY(builder_decode(&(PromptBuilder){0}, term, image));
        for (int i = 0; i < side * side * COLOURS; i++)
            errors[i / COLOURS * KINDS + kind] += (made[i] - image[i]) * (made[i] - image[i]);
    }
    TRY(resample((Picture){errors, F32, side, side, KINDS},
                 view_of_square(poke.move, (float)side, config->grid), *pooled, config->grid,
                 config->grid));
    for (int i = 0; i < config_patches(config); i++)
        map[i] += pooled[i][STILL] / (pooled[i][STILL] + pooled[i][MOVED] + QUANTIZER_NOISE);
    return 0;
}

// Fills in the prompts [places][samples][count].
static int write_pokes(const CachedView *cached, PokeMethod method, const Poke *pokes, int places,
                       int count, PromptBuilder *builders, Arena *arena)
{
    Quantizer *flow = cached->prober->flow;
    const uint16_t *codes = NULL;
    if (method.by == PSI_POKE_BY_FLOW)
        NEED(codes = encode_moves(flow, pokes, (size_t)places * count, arena));
    for (int i = 0, each = count * method.samples; i < places * each; i++) {
        size_t poke = i / each * count + i % count;
        builders[i] = builder_new(arena, random_branch(cached->random, i % each));
        TRY(codes ? write_flow_poke(cached, &builders[i], pokes[poke],
                                    codes + poke * flow->modality->codes, method.pace)
                  : write_rgb_poke(cached, &builders[i], pokes[poke]));
    }
    return 0;
}

int view_poke(const CachedView *cached, PokeMethod method, const Poke *pokes, int places, int count,
              float *maps)
{
    int each = count * method.samples;
    size_t patches = config_patches(cached->prober->config);
    SCRATCH(arena);
    PromptBuilder *builders = ARENA_NEW(&arena, PromptBuilder, (size_t)places * each);
    NEED(builders);
    TRY(write_pokes(cached, method, pokes, places, count, builders, &arena));
    TRY(builders_complete_after(cached->prober->engine, cached->segment, builders, places * each,
                                method.pace));
    memset(maps, 0, places * patches * sizeof *maps);
    for (int i = 0; i < places * each; i++)
        TRY((method.by == PSI_POKE_BY_FLOW ? read_flow : read_rgb)(
            cached, &builders[i], pokes[i / each * count + i % count], maps + i / each * patches));
    for (size_t i = 0; i < places * patches; i++)
        maps[i] /= (float)each;
    return 0;
}
