// The imported fixture against what its authors' code gave, on every back end at hand.
// $PSI_TEST_CUDA names a plug-in to take in place of the CPU's.
#include "lib/engine/engine.h"
#include "lib/image/pose.h"
#include "lib/token/quantizer.h"
#include "lib/train/modelfile/modelfile.h"
#include "tests/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIXTURES "tests/fixtures/spelkenet"

enum { RGB, FLOW, CAMERA };
enum { SIDE = 256, GRID = 32, CELLS = 64, PATCHES = GRID * GRID, CODES = 4, VOCABULARY = 65536 };
enum { SAMPLES = 48, SAMPLED_EVERY = 4, FIRST_FLOW_TOKEN = 67584, FLOW_CODES = 32768 };

typedef struct {
    Model model;
    Tensors golden;
    Arena arena;
} Fixture;

static void shell(const char *command)
{
    CHECK(command && system(command) == 0); // NOLINT(cert-env33-c)
}

// The mapping outlasts the file.
static void import(Fixture *fixture, bool int8)
{
    char folder[] = "/tmp/psi-spelkenet-XXXXXX";
    CHECK(mkdtemp(folder));
    shell(arena_printf(&fixture->arena,
                       "cp " FIXTURES "/*.pt %s && xz -dc " FIXTURES
                       "/SpelkeNet1B.pt.xz >%s/SpelkeNet1B.pt",
                       folder, folder));
    const char *path = arena_printf(&fixture->arena, "%s/model", folder);
    int status = modelfile_import_spelkenet(folder, int8, path);
    status = status < 0 ? status : model_open(&fixture->model, path, kernels_cpu()[0]);
    shell(arena_printf(&fixture->arena, "rm -r %s", folder));
    CHECK_OK(status);
    CHECK_OK(tensors_open(&fixture->golden, FIXTURES "/golden.safetensors"));
}

static void on_every_back_end(bool int8, void (*body)(Fixture *))
{
    Fixture fixture = {0};
    import(&fixture, int8);
    const char *plugin = getenv("PSI_TEST_CUDA");
    const Kernels *only[] = {plugin ? device_load_plugin(plugin) : NULL, NULL};
    CHECK_MADE(!plugin || only[0]);
    for (const Kernels *const *table = plugin ? only : kernels_cpu(); *table; table++) {
        fixture.model.kernels = *table;
        printf("on %s\n", (*table)->name);
        body(&fixture);
    }
    tensors_close(&fixture.golden);
    model_close(&fixture.model);
    arena_free(&fixture.arena);
}

static const void *golden(const Fixture *fixture, const char *name, size_t rows, size_t columns)
{
    const char *dtype = tensors_dtype(&fixture->golden, name);
    CHECK_THAT(dtype, "no %s", name);
    const void *data =
        tensors_data(&fixture->golden, name, dtype, *dtype == 'U' ? 1 : 4, rows, columns);
    CHECK_MADE(data);
    return data;
}

static void *allocate(Fixture *fixture, size_t count, size_t size)
{
    void *made = arena_alloc(&fixture->arena, count, size);
    CHECK_MADE(made);
    return made;
}

// The references do the least of the work that shows them right.
static bool is_slow(const Fixture *fixture)
{
    const char *name = fixture->model.kernels->name;
    return !strcmp(name, "plain") || !strcmp(name, "portable") || getenv("PSI_TEST_CUDA");
}

// Where a patch's code lies among the authors' cells.
static int cell_of(int patch, int code)
{
    return (patch / GRID * 2 + code / 2) * CELLS + patch % GRID * 2 + code % 2;
}

static void check_quantizer(Fixture *fixture, const char *name, const float *image,
                            const float *decoded, double tolerance)
{
    Quantizer quantizer;
    CHECK_OK(quantizer_open(&quantizer, &fixture->model, name));
    uint16_t codes[PATCHES * CODES];
    CHECK_OK(quantizer_encode(&quantizer, image, NULL, PATCHES, codes));
    const int32_t *wanted =
        golden(fixture, arena_printf(&fixture->arena, "%s.codes", name), CELLS, CELLS);
    for (int i = 0; i < PATCHES * CODES; i++)
        CHECK(codes[i] == wanted[cell_of(i / CODES, i % CODES)]);
    size_t count = PATCHES * quantizer_patch_values(&quantizer);
    float *made = allocate(fixture, count, sizeof *made);
    if (decoded)
        CHECK_OK(quantizer_decode(&quantizer, codes, made));
    for (size_t i = 0; decoded && i < count; i++)
        CHECK_THAT(fabsf(made[i] - decoded[i]) < tolerance, "%s %zu: %g, not %g", name, i, made[i],
                   decoded[i]);
    quantizer_close(&quantizer);
}

static void check_quantizers(Fixture *fixture)
{
    static const float MEANS[] = {0.485F, 0.456F, 0.406F}, DEVIATIONS[] = {0.229F, 0.224F, 0.225F};
    size_t pixels = (size_t)SIDE * SIDE;
    const uint8_t *picture = golden(fixture, "rgb.picture", pixels, 3);
    const float *raw = golden(fixture, "rgb.decoded", pixels, 3);
    float *image = allocate(fixture, 3 * pixels, sizeof *image),
          *decoded = allocate(fixture, 3 * pixels, sizeof *image);
    for (size_t i = 0; i < 3 * pixels; i++) {
        image[i] = (float)picture[i] / UINT8_MAX;
        decoded[i] = raw[i] * DEVIATIONS[i % 3] + MEANS[i % 3];
    }
    check_quantizer(fixture, "rgb", image, is_slow(fixture) ? NULL : decoded, 1e-4);
    check_quantizer(fixture, "flow", golden(fixture, "flow.field", pixels, 2),
                    golden(fixture, "flow.decoded", pixels, 2), 1e-3);
}

TEST(codes_are_equal_and_their_decodings_agree)
{
    on_every_back_end(false, check_quantizers);
}

TEST(cameras_have_the_same_codes)
{
    enum { POSES = 4, MATRIX = 16 };
    Fixture fixture = {0};
    import(&fixture, false);
    const float *matrices = golden(&fixture, "camera.matrices", MATRIX, 4);
    const int32_t *wanted = golden(&fixture, "camera.codes", POSES, AXIS_ANGLE_VALUES);
    Quantizer camera;
    CHECK_OK(quantizer_open(&camera, &fixture.model, "camera"));
    for (int i = 0; i < POSES; i++) {
        double matrix[MATRIX];
        for (int j = 0; j < MATRIX; j++)
            matrix[j] = *matrices++;
        float row[6];
        uint16_t codes[AXIS_ANGLE_VALUES];
        pose_to_row(pose_of_matrix(matrix, (double[3]){0}), row);
        quantizer_encode_vector(&camera, row, codes);
        for (int j = 0; j < AXIS_ANGLE_VALUES; j++)
            CHECK(codes[j] == *wanted++);
        CHECK((quantizer_check_vector(&camera, row) == 0) == (i == 0));
    }
    quantizer_close(&camera);
    tensors_close(&fixture.golden);
    model_close(&fixture.model);
    arena_free(&fixture.arena);
}

// Their position says all but the code. A pointer's own token must then be the one that it implies.
static Token read_token(int id, int position)
{
    enum { GROUP = 1 + CODES, FRAME = PATCHES * GROUP, FIRST_CAMERA_POSITION = 22528 };
    static const int POINTERS[] = {65536, 66560, 100352, 111376},
                     FIRST_CODES[] = {0, 0, FIRST_FLOW_TOKEN, 101376};
    bool camera = position >= FIRST_CAMERA_POSITION;
    int term = camera ? 3 : position / FRAME, patch = camera ? 0 : position % FRAME / GROUP;
    Token token = token_pointer(term < 2 ? RGB : term - 1, term == 1, patch, GRID);
    token.slot = (int16_t)(camera ? position - FIRST_CAMERA_POSITION : position % GROUP);
    token.code = token.slot ? id - FIRST_CODES[term] : 0;
    token.sampled = true; // one of the cameras moves
    CHECK(token.slot || id == POINTERS[term] + patch);
    return token;
}

typedef struct {
    const char *name;
    int tokens, rows;
    int first_code, codes; // of the modality that is asked for
} Sequence;

static const void *part(Fixture *fixture, Sequence sequence, const char *name, size_t rows,
                        size_t columns)
{
    return golden(fixture, arena_printf(&fixture->arena, "%s.%s", sequence.name, name), rows,
                  columns);
}

// Asks at every fourth of the golden rows, where a code of the asked modality follows.
static int feed(Fixture *fixture, Engine *engine, Sequence sequence, int *asked)
{
    enum { FEW = 24 };
    const int32_t *ids = part(fixture, sequence, "tokens", 1, sequence.tokens);
    const int32_t *positions = part(fixture, sequence, "positions", 1, sequence.tokens);
    const int32_t *rows = part(fixture, sequence, "rows", 1, sequence.rows);
    CacheNode *root = engine_branch(engine, NULL);
    int count = 0;
    for (int row = 0, fed = 0; row < sequence.rows && (count < FEW || !is_slow(fixture));
         row += SAMPLED_EVERY) {
        for (; fed <= rows[row]; fed++) {
            Token token = read_token(ids[fed], positions[fed]);
            bool answered = fed == rows[row] && token.slot < CODES;
            CHECK_OK(engine_feed(engine, root, &token, 1, answered));
            if (answered)
                asked[count++] = row;
        }
    }
    CHECK_OK(engine_run(engine));
    return count;
}

static double log_total(const float *logits)
{
    double total = 0;
    for (int i = 0; i < VOCABULARY; i++)
        total += expf(logits[i]);
    return log(total);
}

// Theirs are over all tokens, and psi's over the modality's own.
static void check_sequence(Fixture *fixture, Engine *engine, Sequence sequence)
{
    int *asked = allocate(fixture, sequence.rows, sizeof *asked),
        count = feed(fixture, engine, sequence, asked);
    const int32_t *samples = golden(fixture, "sample_ids", 1, SAMPLES);
    const float *wanted =
        part(fixture, sequence, "log_probs", (sequence.rows + 3) / SAMPLED_EVERY, SAMPLES);
    const float *totals = part(fixture, sequence, "log_total", 1, sequence.rows);
    const float *ranges = part(fixture, sequence, "log_range", 1, sequence.rows);
    enum { AT_ONCE = 64 };
    float *logits = allocate(fixture, (size_t)AT_ONCE * VOCABULARY, sizeof *logits);
    double sum = 0, most = 0, compared = 0;
    for (int i = 0; i < count; i++) {
        if (i % AT_ONCE == 0)
            CHECK_OK(engine_logits(engine, i, count - i < AT_ONCE ? count - i : AT_ONCE, logits));
        const float *own = logits + (size_t)(i % AT_ONCE) * VOCABULARY;
        double total = log_total(own);
        for (int s = 0, row = asked[i]; s < SAMPLES; s++) {
            int code = samples[s] - sequence.first_code;
            if (code < 0 || code >= sequence.codes)
                continue;
            double theirs = wanted[row / SAMPLED_EVERY * SAMPLES + s] + totals[row] - ranges[row];
            double error = fabs(own[code] - total - theirs);
            sum += error;
            most = fmax(most, error);
            compared++;
        }
    }
    printf("  %s: %.0f log-probabilities differ by %.2g on average and %.2g at most\n",
           sequence.name, compared, sum / compared, most);
    bool exact = fixture->model.kernels->operand == FORMAT_F32 &&
                 tensors_format(&fixture->model.tensors, "blocks.0.qkv.weight") != FORMAT_I8;
    CHECK(compared > 200 && (exact ? most < 5e-3 : sum / compared <= 0.08));
    engine_rewind(engine, 0);
}

static void check_logits(Fixture *fixture)
{
    Engine *engine = engine_open(&fixture->model);
    CHECK_MADE(engine);
    check_sequence(fixture, engine, (Sequence){"poke", 9232, 4079, FIRST_FLOW_TOKEN, FLOW_CODES});
    if (!is_slow(fixture))
        check_sequence(fixture, engine, (Sequence){"pair", 6560, 922, 0, VOCABULARY});
    engine_close(&engine);
}

TEST(log_probabilities_agree)
{
    on_every_back_end(false, check_logits);
}

TEST(log_probabilities_agree_in_int8)
{
    on_every_back_end(true, check_logits);
}
