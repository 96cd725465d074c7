#include "lib/probe/stage.h"

int prober_open(Prober *prober, Engine *engine, Tokenizer *tokenizer)
{
    *prober = (Prober){engine};
    NEED(prober->rgb = tokenizer_get(tokenizer, "rgb", 3));
    NEED(prober->flow = tokenizer_get(tokenizer, "flow", 2));
    if (config_modality(&tokenizer->model->config, "camera") >= 0)
        NEED(prober->camera = tokenizer_get(tokenizer, "camera", 0));
    return 0;
}

static int hold_camera(const Prober *prober, Segment *segment)
{
    uint16_t codes[MOST_CODES];
    quantizer_encode_vector(prober->camera, (const float[MOST_CODES]){0}, codes);
    Token tokens[1 + MOST_CODES];
    int count = prober->camera->modality->codes;
    token_group(tokens, (Token){prober->camera->index}, codes, count);
    return engine_feed(prober->engine, segment, tokens, 1 + count, 0);
}

int stage_set(Stage *stage, const Prober *prober, Picture picture, View view, Random random)
{
    const Config *config = prober->rgb->config;
    int side = config_side(config);
    int patches = config_patches(config);
    SCRATCH(arena);
    float *image = ARENA_NEW(&arena, float, (size_t)side *side * 3);
    int *order = ARENA_NEW(&arena, int, patches);
    NEED(image && order);
    TRY(resample(picture, view, image, side, side));
    random_order(&random, order, patches);
    Segment *segment = patches_show(prober->engine, NULL, prober->rgb, 0, image, order, patches);
    NEED(segment);
    if (prober->camera)
        TRY(hold_camera(prober, segment));
    *stage = (Stage){{picture.height, picture.width, view, side}, segment};
    return engine_run(prober->engine);
}

static int poke_batch(const Stage *stage, const Prober *prober, const Poke *pokes, int count,
                      Point *responses)
{
    const Config *config = prober->flow->config;
    int patches = config_patches(config);
    SCRATCH(arena);
    int *all = ARENA_NEW(&arena, int, patches);
    Summary *summaries = ARENA_NEW(&arena, Summary, (size_t)count * patches);
    NEED(all && summaries);
    for (int i = 0; i < patches; i++)
        all[i] = i;
    size_t mark = engine_mark(prober->engine);
    for (const Poke *poke = pokes; poke < pokes + count; poke++) {
        uint16_t codes[MOST_CODES];
        TRY(quantizer_encode_flat(prober->flow, (const float[]){poke->move.x, poke->move.y},
                                  codes));
        int patch = patch_at(config, view_apply(stage->framing.view, poke->at));
        const Segment *poked =
            patches_branch(prober->engine, stage->segment, prober->flow, 0, &patch, codes, 1);
        NEED(poked);
        TRY(patches_ask(prober->engine, poked, prober->flow, 0, all, patches));
    }
    TRY(engine_run(prober->engine));
    TRY(engine_summarise(prober->engine, 0, count * patches, (Sampling){.top_p = 1}, NULL,
                         summaries));
    engine_rewind(prober->engine, mark);
    for (int i = 0; i < count * patches; i++)
        responses[i] = (Point){summaries[i].mean[MEAN_FLOW_X], summaries[i].mean[MEAN_FLOW_Y]};
    return 0;
}

int stage_poke(const Stage *stage, const Prober *prober, const Poke *pokes, int count,
               Point *responses)
{
    size_t patches = config_patches(prober->flow->config);
    int room = engine_room(prober->engine, 2 * (int)patches);
    for (int first = 0; first < count; first += room)
        TRY(poke_batch(stage, prober, pokes + first, count - first < room ? count - first : room,
                       responses + first * patches));
    return 0;
}
