// The tree of nodes, its pages, and the queue of tokens.
#include "lib/engine/state.h"
#include "lib/model/taught.h"

#include <stdlib.h>
#include <sys/param.h>

enum { CACHE_SLABS = 32 }; // the cache grows by such a share of the back end's measure for it

Engine *engine_open(const Model *model)
{
    Engine *engine = allocate_zeroed(sizeof *engine);
    if (!engine)
        return NULL;
    engine->device.kernels = model->kernels;
    if (transformer_load(&engine->transformer, model, &engine->device) < 0) {
        error_prefix("model %s", model->path);
        engine_close(&engine);
        return NULL;
    }
    engine_check_questions(engine, true);
    engine->page_bytes =
        model->config.layers * page_layer_bytes(engine_heads(engine, 0), model->kernels->operand);
    return engine;
}

void engine_close(Engine **engine)
{
    if (!*engine)
        return;
    engine_rewind(*engine, 0);
    device_free(&(*engine)->device);
    plan_free(&(*engine)->plan);
    free((*engine)->nodes);
    free((*engine)->free_pages);
    free((*engine)->queue);
    free((*engine)->staging);
    free((*engine)->answer_heads);
    free(*engine);
    *engine = NULL;
}

static int add_slab(Engine *engine)
{
    size_t count = engine->device.kernels->cache_bytes / CACHE_SLABS / engine->page_bytes + 1;
    const Kernels *kernels = engine->device.kernels;
    size_t bytes = (engine->page_total + count) * engine->page_bytes;
    if (!kernels->free_bytes &&
        bytes + engine->transformer.model->tensors.size > device_room(kernels))
        return FAIL("the model and %.1f GB of its cache do not fit in memory", (double)bytes / 1e9);
    TRY(list_reserve(&engine->free_pages, &engine->free_capacity, engine->page_total + count,
                     sizeof(void *)));
    char *slab = device_new(&engine->device, count * engine->page_bytes);
    NEED(slab);
    engine->page_total += count;
    while (count--)
        engine->free_pages[engine->free_count++] = slab + count * engine->page_bytes;
    return 0;
}

static int reserve_slots(Engine *engine, CacheNode *node, size_t slots)
{
    while (node->page_count * PAGE_TOKENS < slots) {
        TRY(list_reserve(&node->pages, &node->page_capacity, node->page_count + 1, sizeof(void *)));
        if (!engine->free_count)
            TRY(add_slab(engine));
        node->pages[node->page_count++] = engine->free_pages[--engine->free_count];
    }
    return 0;
}

CacheNode *engine_fan(Engine *engine, const CacheNode *parent, int lanes, int depth)
{
    if (list_reserve(&engine->nodes, &engine->node_capacity, engine->node_count + 1,
                     sizeof(void *)) < 0)
        return NULL;
    int sets = lanes > 0 ? lanes : 1;
    CacheNode *node = malloc(sizeof *node + sets * sizeof(TermSet));
    if (!node) {
        error_set("out of memory");
        return NULL;
    }
    *node = (CacheNode){parent,
                        engine->node_count,
                        .seen = parent ? parent->length : 0,
                        .before = parent ? parent->before + parent->length : 0,
                        .level = parent ? parent->level + 1 : 0,
                        .lanes = lanes,
                        .depth = depth,
                        .picture = parent ? parent->picture : -1};
    for (int i = 0; i < sets; i++)
        node->terms[i] = parent ? parent->terms[0] : (TermSet){0};
    return engine->nodes[engine->node_count++] = node;
}

CacheNode *engine_branch(Engine *engine, const CacheNode *parent)
{
    return engine_fan(engine, parent, 0, 1);
}

CacheNode *engine_parallel(Engine *engine, const CacheNode *parent, int patches, int depth)
{
    return engine->transformer.config->prompting.causal_pointers
               ? engine_branch(engine, parent)
               : engine_fan(engine, parent, patches, depth);
}

// The features are mapped once, into spare rows of the embeddings, which tokens then add like
// others.
CacheNode *engine_root(Engine *engine, const int8_t *features)
{
    if (features && transformer_map_features(&engine->transformer, &engine->device,
                                             &engine->features, engine->pictures, features) < 0)
        return NULL;
    CacheNode *root = engine_branch(engine, NULL);
    if (root && features)
        root->picture = engine->pictures++;
    return root;
}

size_t engine_mark(const Engine *engine)
{
    return engine->node_count;
}

void engine_rewind(Engine *engine, size_t mark)
{
    size_t kept = 0;
    for (size_t r = 0; r < engine->queued; r++) {
        engine->queue[r].answered = false;
        if (engine->queue[r].node->number < mark)
            engine->queue[kept++] = engine->queue[r];
    }
    engine->queued = kept;
    engine->queued_answers = 0;
    while (engine->node_count > mark) {
        CacheNode *node = engine->nodes[--engine->node_count];
        engine->pictures -= !node->parent && node->picture >= 0;
        while (node->page_count)
            engine->free_pages[engine->free_count++] = node->pages[--node->page_count];
        free(node->pages);
        free(node);
    }
}

static size_t branch_bytes(const Engine *engine, int tokens)
{
    return (tokens / PAGE_TOKENS + 2) * engine->page_bytes;
}

int engine_room(const Engine *engine, int tokens)
{
    size_t room = engine->device.kernels->cache_bytes / branch_bytes(engine, tokens);
    return room ? (int)room : 1;
}

int engine_room_in_steps(const Engine *engine, int tokens)
{
    enum { SHARING_A_PASS = 8, SHARE_OF_MEMORY = 4 };
    size_t room =
        device_room(engine->device.kernels) / SHARE_OF_MEMORY / branch_bytes(engine, tokens);
    return MAX(engine_room(engine, tokens), (int)MIN(room, SHARING_A_PASS));
}

static int check_token(const Config *config, Token token)
{
    if (token.modality < 0 || token.modality >= config->modality_count)
        return FAIL("the model has no modality number %d", token.modality);
    const Modality *modality = &config->modalities[token.modality];
    if (modality->untrained)
        return FAIL("'%s' was added to the model, but it has not been trained on it yet; psi-train "
                    "--init or --branch does that",
                    modality->name);
    TRY(config_check_place(config, token.modality, token.time, token.x, token.y));
    if (token.slot < 0 || token.slot > modality->codes ||
        token.code >= modality_vocabulary(config, modality))
        return FAIL("a code of '%s' is out of the model's range", modality->name);
    return 0;
}

void engine_check_questions(Engine *engine, bool check)
{
    engine->checking = check && !engine->transformer.config->taught.waived;
}

// Every question passes here, so this is where those that the model never learned are refused.
static int check_feed(const Engine *engine, const CacheNode *node, const Token *tokens, int count,
                      int answers)
{
    const Model *model = engine->transformer.model;
    TermSet before = node->terms[0];
    for (int i = 0; i < count; i++) {
        TRY(check_token(&model->config, tokens[i]));
        if (model->config.modalities[tokens[i].modality].kind == KIND_FEATURES && node->picture < 0)
            return FAIL("the token of 'features' needs a picture's features");
        if (node->lanes)
            before = node->terms[i];
        term_set_add(&before, tokens[i]);
        if (engine->checking && !tokens[i].sampled)
            TRY(taught_check_token(model, tokens[i]));
        if (engine->checking && i >= count - answers)
            TRY(taught_check_question(&model->config, tokens[i], &before));
    }
    return 0;
}

static void count_feed(Engine *engine, const CacheNode *node, int64_t count, int64_t answers)
{
    int64_t first = node->before + node->length + 1, growth = !node->lanes;
    engine->counts.tokens += count;
    engine->counts.answers += answers;
    engine->counts.seen += count * first + growth * count * (count - 1) / 2;
    engine->counts.seen_by_answers +=
        answers * first + growth * answers * (2 * count - answers - 1) / 2;
}

EngineStats engine_stats(const Engine *engine)
{
    const Config *config = engine->transformer.config;
    double width = config->width, earlier = config->layers - 1;
    double tokens = engine->counts.tokens, answers = engine->counts.answers;
    double qkv = 3 * width * config->layers * tokens;
    double out_and_mlp = (width + 2 * config->hidden) * (earlier * tokens + answers);
    double attention = 2 * (earlier * engine->counts.seen + engine->counts.seen_by_answers);
    return (EngineStats){engine->counts.passes, engine->counts.tokens,
                         2 * width *
                             (qkv + out_and_mlp + attention + config->vocabulary * answers)};
}

int engine_feed(Engine *engine, CacheNode *node, const Token *tokens, int count, int answers)
{
    bool fan = node->lanes > 0;
    if (fan && (count != node->lanes || node->length == node->depth))
        return FAIL("a fan takes one token for each lane, as often as it is deep");
    TRY(check_feed(engine, node, tokens, count, answers));
    TRY(reserve_slots(engine, node, fan ? count * node->depth : node->length + count));
    TRY(list_reserve(&engine->queue, &engine->queue_capacity, engine->queued + count,
                     sizeof(QueuedToken)));
    for (int i = 0; i < count; i++) {
        term_set_add(&node->terms[fan ? i : 0], tokens[i]);
        int row = transformer_feature_row(&engine->transformer, node->picture, tokens[i],
                                          &node->terms[fan ? i : 0]);
        engine->queue[engine->queued++] = (QueuedToken){node, node->length + i * node->depth,
                                                        i >= count - answers, tokens[i], row};
    }
    count_feed(engine, node, count, answers);
    node->length += fan ? 1 : count;
    engine->queued_answers += answers;
    return engine->queued_answers - answers;
}

int engine_ask(Engine *engine, const CacheNode *parent, const Token *pointers, int count)
{
    CacheNode *fan = engine_fan(engine, parent, count, 1);
    return fan ? engine_feed(engine, fan, pointers, count, count) : -1;
}
