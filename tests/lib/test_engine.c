// The model's arithmetic against golden outputs, and the tree against plain sequences, on every
// back end at hand. $PSI_TEST_CUDA names a plug-in to add to the CPU's.
#include "lib/base/random.h"
#include "lib/engine/engine.h"
#include "lib/image/view.h"
#include "lib/token/quantizer.h"
#include "tests/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 128, PATCHES = 256, VOCABULARY = 4096, RGB_CODES = 4, DIGITS = 4, LEVELS = 8 };
enum { GOLDEN_TOKENS = 1503, GOLDEN_ROWS = 40 };

static const char STARTER[] = "models/starter.safetensors";

typedef struct {
    Model model;
    Tensors golden;
    Arena arena;
} Fixture;

static void run_on(const Kernels *kernels, void (*body)(Fixture *))
{
    Fixture fixture = {0};
    CHECK_MADE(kernels);
    CHECK_OK(model_open(&fixture.model, STARTER, kernels));
    CHECK_OK(tensors_open(&fixture.golden, "tests/fixtures/golden.safetensors"));
    printf("on %s\n", kernels->name);
    body(&fixture);
    tensors_close(&fixture.golden);
    model_close(&fixture.model);
    arena_free(&fixture.arena);
}

static void on_every_back_end(void (*body)(Fixture *))
{
    const char *plugin = getenv("PSI_TEST_CUDA");
    if (plugin)
        run_on(device_load_plugin(plugin), body);
    for (const Kernels *const *table = kernels_cpu(); *table; table++)
        run_on(*table, body);
}

static const void *golden(const Fixture *fixture, const char *name, const char *dtype, size_t rows,
                          size_t columns)
{
    const void *data =
        tensors_data(&fixture->golden, name, dtype, *dtype == 'U' ? 1 : 4, rows, columns);
    CHECK_MADE(data);
    return data;
}

static float *floats(Fixture *fixture, size_t count)
{
    float *made = ARENA_NEW(&fixture->arena, float, count);
    CHECK_MADE(made);
    return made;
}

static float *golden_frame(Fixture *fixture, const char *name)
{
    Picture picture = {golden(fixture, name, "U8", (size_t)SIDE * SIDE, 3), U8, SIDE, SIDE, 3};
    float *image = floats(fixture, (size_t)SIDE * SIDE * 3);
    CHECK_OK(resample(picture, view_of_whole(SIDE, SIDE, SIDE), image, SIDE, SIDE));
    return image;
}

static double log_total(const float *logits)
{
    double top = logits[0];
    double total = 0;
    for (int i = 0; i < VOCABULARY; i++)
        top = fmax(top, logits[i]);
    for (int i = 0; i < VOCABULARY; i++)
        total += exp(logits[i] - top);
    return top + log(total);
}

static double divergence(const float *p, const float *q)
{
    double p_total = log_total(p);
    double q_total = log_total(q);
    double sum = 0;
    for (int i = 0; i < VOCABULARY; i++)
        sum += exp(p[i] - p_total) * (p[i] - p_total - q[i] + q_total);
    return sum;
}

static double allowed_divergence(const Fixture *fixture)
{
    const Kernels *kernels = fixture->model.kernels;
    return kernels->operand == FORMAT_F32 && kernels->input_bits != 8 ? 1e-6 : 2e-3;
}

static void read_tokens(const Fixture *fixture, Token *tokens)
{
    const int32_t *t = golden(fixture, "tokens", "I32", GOLDEN_TOKENS, 6);
    for (int i = 0; i < GOLDEN_TOKENS; i++, t += 6)
        tokens[i] = (Token){t[0], t[1], .code = t[2], .x = t[3], .y = t[4], .time = t[5]};
}

static void check_logits(Fixture *fixture)
{
    Token tokens[GOLDEN_TOKENS];
    read_tokens(fixture, tokens);
    int prefix = *(const int32_t *)golden(fixture, "prefix", "I32", 1, 1);
    const int32_t *rows = golden(fixture, "rows", "I32", 1, GOLDEN_ROWS);
    const float *wanted = golden(fixture, "logits", "F32", GOLDEN_ROWS, VOCABULARY);
    Engine *engine = engine_open(&fixture->model);
    CHECK_MADE(engine);
    CacheNode *root = engine_branch(engine, NULL);
    int fed = 0;
    for (int i = 0; rows[i] < prefix; fed = rows[i++] + 1)
        CHECK_OK(engine_feed(engine, root, tokens + fed, rows[i] + 1 - fed, 1));
    CHECK_OK(engine_feed(engine, root, tokens + fed, prefix - fed, 0));
    CHECK_OK(engine_ask(engine, root, tokens + prefix, GOLDEN_TOKENS - prefix));
    CHECK_OK(engine_run(engine));
    float *logits = floats(fixture, (size_t)GOLDEN_ROWS * VOCABULARY);
    CHECK_OK(engine_logits(engine, 0, GOLDEN_ROWS, logits));
    double mean = 0;
    for (size_t r = 0; r < GOLDEN_ROWS; r++)
        mean += divergence(wanted + r * VOCABULARY, logits + r * VOCABULARY) / GOLDEN_ROWS;
    printf("  mean KL from the golden distributions: %.2g\n", mean);
    CHECK(mean < allowed_divergence(fixture));
    engine_close(&engine);
}

TEST(distributions_match_golden)
{
    on_every_back_end(check_logits);
}

static void check_decoded(Fixture *fixture, Quantizer *quantizer, const char *codes_name,
                          const char *name)
{
    int count = quantizer->modality->codes;
    size_t channels = quantizer->modality->channels;
    const int32_t *wide = golden(fixture, codes_name, "I32", PATCHES, count);
    const float *wanted = golden(fixture, name, "F32", (size_t)SIDE * SIDE, channels);
    uint16_t codes[PATCHES * RGB_CODES];
    for (int i = 0; i < PATCHES * count; i++)
        codes[i] = wide[i];
    float *image = floats(fixture, channels * SIDE * SIDE);
    CHECK_OK(quantizer_decode(quantizer, codes, image));
    for (size_t i = 0; i < channels * SIDE * SIDE; i++)
        CHECK(fabsf(image[i] - wanted[i]) < 1e-4F * (1 + fabsf(wanted[i])));
}

static void check_codes(Fixture *fixture)
{
    Quantizer rgb;
    CHECK_OK(quantizer_open(&rgb, &fixture->model, "rgb"));
    uint16_t codes[PATCHES * RGB_CODES];
    CHECK_OK(quantizer_encode(&rgb, golden_frame(fixture, "frame0"), NULL, PATCHES, codes));
    const float *levels = golden(fixture, "frame0_levels", "F32", PATCHES, 16);
    for (int i = 0; i < PATCHES * RGB_CODES * DIGITS; i++) {
        int digit = (codes[i / DIGITS] >> 3 * (DIGITS - 1 - i % DIGITS)) % LEVELS;
        CHECK_THAT(fabsf(levels[i] - digit) < 0.5F + 1e-3F, "level %g became %d", levels[i], digit);
    }
    check_decoded(fixture, &rgb, "frame0_codes", "frame0_decoded");
    quantizer_close(&rgb);

    Quantizer flow;
    CHECK_OK(quantizer_open(&flow, &fixture->model, "flow"));
    const float *field = golden(fixture, "flow", "F32", (size_t)SIDE * SIDE, 2);
    const int32_t *wanted = golden(fixture, "flow_codes", "I32", PATCHES, 2);
    CHECK_OK(quantizer_encode(&flow, field, NULL, PATCHES, codes));
    for (int i = 0; i < PATCHES * 2; i++)
        CHECK_THAT(codes[i] == wanted[i], "flow code %d is %d, not %d", i, codes[i], wanted[i]);
    check_decoded(fixture, &flow, "flow_codes", "flow_decoded");
    quantizer_close(&flow);
}

TEST(codes_match_golden)
{
    on_every_back_end(check_codes);
}

// The golden pose has y up, so in OpenCV's axes its y move and its x and z turns change sign.
static void check_camera(Fixture *fixture)
{
    const float *p = golden(fixture, "pose", "F32", 1, 6);
    const float pose[] = {p[0], -p[1], p[2], -p[3], p[4], -p[5]};
    Token tokens[GOLDEN_TOKENS];
    read_tokens(fixture, tokens);
    Quantizer camera;
    CHECK_OK(quantizer_open(&camera, &fixture->model, "camera"));
    uint16_t codes[6];
    quantizer_encode_vector(&camera, pose, codes);
    for (int i = 0; i < 6; i++)
        CHECK(codes[i] == tokens[PATCHES * (1 + RGB_CODES) + 1 + i].code);
    quantizer_close(&camera);
}

TEST(camera_codes_match_golden)
{
    run_on(*kernels_cpu(), check_camera);
}

static void check_locality(Fixture *fixture)
{
    Quantizer rgb;
    CHECK_OK(quantizer_open(&rgb, &fixture->model, "rgb"));
    float *image = golden_frame(fixture, "frame1");
    uint16_t before[PATCHES][RGB_CODES];
    uint16_t after[PATCHES][RGB_CODES];
    CHECK_OK(quantizer_encode(&rgb, image, NULL, PATCHES, *before));
    Random random = random_for(0, "locality");
    for (int trial = 0; trial < 8; trial++) {
        int changed = random_below(&random, PATCHES);
        float *corner = image + (size_t)(changed / 16 * SIDE + changed % 16) * 8 * 3;
        for (int i = 0; i < 8 * 8 * 3; i++)
            corner[i / 24 * SIDE * 3 + i % 24] = random_uniform(&random);
        CHECK_OK(quantizer_encode(&rgb, image, NULL, PATCHES, *after));
        for (int patch = 0; patch < PATCHES; patch++)
            CHECK((memcmp(before[patch], after[patch], sizeof *after) != 0) == (patch == changed));
        memcpy(before, after, sizeof after);
    }
    quantizer_close(&rgb);
}

TEST(a_patch_changes_only_its_own_codes)
{
    on_every_back_end(check_locality);
}

enum { NODES = 7, MOST_FEED = 70, MOST_PATH = 2 * NODES * MOST_FEED, LANES = 23, DEPTH = 3 };

// A cache node, with the plain sequence that it stands for.
typedef struct {
    CacheNode *cached;
    Token path[MOST_PATH];
    int length;
} Node;

static void feed_node(Engine *engine, Node *node, const Token *source, Random *random)
{
    int count = 1 + random_below(random, MOST_FEED);
    const Token *tokens = source + random_below(random, GOLDEN_TOKENS - count);
    CHECK_OK(engine_feed(engine, node->cached, tokens, count, 0));
    memcpy(node->path + node->length, tokens, count * sizeof *tokens);
    node->length += count;
    if (random_below(random, 2))
        CHECK_OK(engine_run(engine));
}

// Parents grow after they are branched, and their children must not see that.
static void grow_tree(Engine *engine, Node *nodes, const Token *source, Random *random)
{
    for (int i = 0; i < NODES; i++) {
        Node *parent = i ? &nodes[random_below(random, i)] : NULL;
        nodes[i] = parent ? *parent : (Node){0};
        CHECK_MADE(nodes[i].cached = engine_branch(engine, nodes[i].cached));
        feed_node(engine, &nodes[i], source, random);
        if (parent)
            feed_node(engine, parent, source, random);
    }
}

static double divergence_from_scratch(Engine *engine, const Node *node, const float *cached)
{
    float logits[VOCABULARY];
    size_t mark = engine_mark(engine);
    CHECK_OK(engine_feed(engine, engine_branch(engine, NULL), node->path, node->length, 1));
    CHECK_OK(engine_run(engine));
    CHECK_OK(engine_logits(engine, 0, 1, logits));
    engine_rewind(engine, mark);
    return divergence(logits, cached);
}

static const Kernels *fastest_float32(void)
{
    const Kernels *const *table = kernels_cpu();
    while (strstr((*table)->name, "int") || (*table)->operand != FORMAT_F32)
        table++;
    return *table;
}

static void check_tree(Fixture *fixture)
{
    Token source[GOLDEN_TOKENS];
    read_tokens(fixture, source);
    Engine *engine = engine_open(&fixture->model);
    Node *nodes = ARENA_NEW(&fixture->arena, Node, NODES);
    CHECK_MADE(engine && nodes);
    Random random = random_for(0, fixture->model.kernels->name);
    grow_tree(engine, nodes, source, &random);

    // Every node ends in a fan. The lane that is checked straddles two pages.
    const int lane = PAGE_TOKENS / DEPTH;
    int answers[NODES];
    for (int i = 0; i < NODES; i++) {
        CacheNode *fan = engine_fan(engine, nodes[i].cached, LANES, DEPTH);
        for (int step = 0; step < DEPTH; step++) {
            const Token *tokens = source + random_below(&random, GOLDEN_TOKENS - LANES);
            CHECK_OK(answers[i] = engine_feed(engine, fan, tokens, LANES, LANES));
            nodes[i].path[nodes[i].length++] = tokens[lane];
        }
    }
    CHECK_OK(engine_run(engine));
    float *cached = floats(fixture, (size_t)NODES * VOCABULARY);
    for (size_t i = 0; i < NODES; i++)
        CHECK_OK(engine_logits(engine, answers[i] + lane, 1, cached + i * VOCABULARY));
    engine_close(&engine);

    // The fresh runs are in float32, so that only one side's rounding counts, as with golden
    // outputs.
    SCOPED(model_close) Model exact = {0};
    CHECK_OK(model_open(&exact, STARTER, fastest_float32()));
    CHECK_MADE(engine = engine_open(&exact));
    double mean = 0;
    for (size_t i = 0; i < NODES; i++)
        mean += divergence_from_scratch(engine, &nodes[i], cached + i * VOCABULARY) / NODES;
    printf("  mean KL between cached and fresh: %.2g\n", mean);
    CHECK(mean < allowed_divergence(fixture));
    engine_close(&engine);
}

TEST(a_cached_branch_equals_a_fresh_run)
{
    on_every_back_end(check_tree);
}

// So many passes of one shape that a back end comes to repeat them from its record.
static void check_steps(Fixture *fixture)
{
    enum { STEPS = 8 };
    Token source[GOLDEN_TOKENS];
    read_tokens(fixture, source);
    Engine *engine = engine_open(&fixture->model);
    CHECK_MADE(engine);
    Node node = {engine_branch(engine, NULL)};
    for (; node.length < 2 * STEPS; node.length += 2) {
        memcpy(node.path + node.length, source + node.length, sizeof(Token[2]));
        CHECK_OK(engine_feed(engine, node.cached, source + node.length, 2, 1));
        CHECK_OK(engine_run(engine));
    }
    float *stepped = floats(fixture, VOCABULARY);
    CHECK_OK(engine_logits(engine, 0, 1, stepped));
    CHECK(divergence_from_scratch(engine, &node, stepped) < allowed_divergence(fixture));
    engine_close(&engine);
}

TEST(repeated_steps_equal_one_run)
{
    on_every_back_end(check_steps);
}

static void check_rewound_queue(Fixture *fixture)
{
    Node node = {.length = DEPTH};
    Token source[GOLDEN_TOKENS];
    read_tokens(fixture, source);
    memcpy(node.path, source, DEPTH * sizeof *source);
    Engine *engine = engine_open(&fixture->model);
    CHECK_MADE(engine && (node.cached = engine_branch(engine, NULL)));
    CHECK_OK(engine_feed(engine, node.cached, source, DEPTH - 1, 1));
    size_t mark = engine_mark(engine);
    CHECK_OK(engine_ask(engine, node.cached, source, DEPTH));
    engine_rewind(engine, mark);
    CHECK(engine_feed(engine, node.cached, source + DEPTH - 1, 1, 1) == 0);
    CHECK_OK(engine_run(engine));
    float *logits = floats(fixture, VOCABULARY);
    CHECK_OK(engine_logits(engine, 0, 1, logits));
    CHECK(divergence_from_scratch(engine, &node, logits) < allowed_divergence(fixture));
    engine_close(&engine);
}

TEST(rewinding_keeps_what_is_queued_for_older_segments)
{
    on_every_back_end(check_rewound_queue);
}
