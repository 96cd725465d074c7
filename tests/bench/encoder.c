// psi's side of the encoder's benchmark: `encoder DEVICE ROWS COLUMNS LAYERS <PICTURE >FEATURES`.
// The picture is bytes of RGB that fill those patches. It writes the last of that many layers as
// float32, and then the seconds of its best run as a double.
#include "kernels/pool.h"
#include "lib/model/preset.h"
#include "lib/token/dinov2.h"
#include "tests/bench/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 8, COLOURS = 3 };

static int run(int argc, char **argv)
{
    enum { DEVICE = 1, ROWS, COLUMNS, LAYERS, ARGUMENTS };
    if (argc != ARGUMENTS)
        return FAIL("usage: encoder cpu|cuda ROWS COLUMNS LAYERS");
    int rows = (int)strtol(argv[ROWS], NULL, 10), columns = (int)strtol(argv[COLUMNS], NULL, 10);
    pool_start(0);
    const Kernels *kernels = kernels_on(argv[DEVICE]);
    NEED(kernels);
    Modality known;
    preset_modality(&known, "features", 1);
    SCOPED(dinov2_close) Dinov2 encoder = {0};
    TRY(dinov2_open(&encoder, kernels, 1U << (strtol(argv[LAYERS], NULL, 10) - 1),
                    known.encoder_fingerprint));

    SCRATCH(arena);
    size_t patches = (size_t)rows * columns,
           bytes = patches * ENCODER_PATCH * ENCODER_PATCH * COLOURS;
    uint8_t *pixels = ARENA_NEW(&arena, uint8_t, bytes);
    float *features = ARENA_NEW(&arena, float, patches *ENCODER_WIDTH);
    NEED(pixels && features);
    if (fread(pixels, 1, bytes, stdin) != bytes)
        return FAIL("the picture is cut short");
    Picture picture = {pixels, U8, rows * ENCODER_PATCH, columns * ENCODER_PATCH, COLOURS};
    double best = INFINITY;
    for (int i = 0; i < RUNS && (!i || best < 1); i++) {
        double began = now();
        TRY(dinov2_run(&encoder, picture, (View){{1, 1}}, rows, columns, features));
        best = fmin(best, now() - began);
    }
    fwrite(features, sizeof *features, patches * ENCODER_WIDTH, stdout);
    fwrite(&best, sizeof best, 1, stdout);
    return fflush(stdout) ? FAIL_ERRNO("standard output") : 0;
}

int main(int argc, char **argv)
{
    if (run(argc, argv) >= 0)
        return 0;
    fprintf(stderr, "encoder: %s\n", error_text());
    return 1;
}
