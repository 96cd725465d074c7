// A model's configuration, as its file's metadata states it. psi-model(5) is the format.
#pragma once

#include "lib/base/error.h"
#include "lib/record/columns.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MODEL_VERSION = 4,
    MOST_MODALITIES = 16,
    MOST_FRAMES = 16,
    MOST_GRID = 128, // patches a side
    MOST_CODES = 64, // to a patch or vector
    MOST_DIGITS = 8, // to a code
    MOST_CHANNELS = 16,
    MOST_STILL_CODES = 8,
    MOST_FEATURES = 4096, // to a patch
    FLOW_CHANNELS = 2,
    MOST_ROPE_PAIRS = 64, // rotated pairs in a head
    MODALITY_NAME_SIZE = 32,
    ORIGIN_SIZE = 1024,
    FINGERPRINT_SIZE = sizeof "0123456789abcdef",
};

// A list's codes are the same in every model, which must have room for them.
enum { LIST_CODES = 2, LIST_VOCABULARY = 4096, LIST_MOST_GRID = 32 };

// The encoders of features that psi runs: lib/token/dinov2.h and lib/token/matches.h.
#define ENCODER_NAME "facebook/dinov2-small"
enum { ENCODER_WIDTH = 384, ENCODER_LAYERS = 12 };
enum { MATCH_PATCH = 8, MATCH_CHANNELS = 288 };

// For each time: one vector, a grid of patches, a list of masks (lib/token/mask_list.h), or a
// grid of features (lib/token/features.h).
typedef enum { KIND_VECTOR, KIND_GRID, KIND_LIST, KIND_FEATURES, MODALITY_KINDS } ModalityKind;
extern const char *const KIND_NAMES[MODALITY_KINDS];

typedef struct {
    char name[MODALITY_NAME_SIZE];
    ModalityKind kind;
    int times; // how many times it has, from 0
    int codes;
    int vocabulary; // its own, in a model with tables; see modality_vocabulary
    bool untrained; // it was added to a trained transformer, which has not seen it since

    // A grid's quantizer sees (value - offset) * gain, through asinh if that is set. With no
    // hidden layer it has no nets, and its one code states the patch's mean. Features pass through
    // such a curve too.
    int channels, hidden;
    double offset, gain;
    bool asinh;
    // In place of the mean, the code states the value at the patch's centre. It is rounded up or
    // down by chance, so that a model's expectation is finer than the codes.
    bool centres;
    bool relative; // its value is the logarithm of the field over that picture's median
    int encoder_blocks, decoder_blocks; // residual; each of the decoder's sees one patch further
    int cell; // unless 0, each code states a square of so many pixels a side: lib/token/cells.h
    // The codes of flow that do not move. With none, they are those whose mean flow is short.
    int still[MOST_STILL_CODES], still_count;

    // Bit i is set if the features include the encoder's layer i + 1. With none they are the
    // user's.
    unsigned encoder_layers;
    char encoder_fingerprint[FINGERPRINT_SIZE];
    bool matches; // they are of two frames, and each patch's have a token of their own

    // A vector's codes span centre - range to centre + range evenly.
    double range[MOST_CODES], centre[MOST_CODES];
    bool axis_angle; // a camera, whose values are those of pose_to_axis_angle
    double unseen;   // where no `taught` is recorded: the outer share of those, never trained on
} Modality;

// Terms, each a modality at one time: bit t of times[m] is modality m at time t.
typedef struct {
    uint16_t times[MOST_MODALITIES];
} TermSet;

// It is empty if `low` is above `high`.
typedef struct {
    float low, high;
} ValueRange;

// What the transformer has learned; lib/model/taught.h works on it.
typedef struct {
    bool recorded; // if not, the rest is assumed, and stays out of files
    bool waived;   // nothing is refused, because $PSI_UNTAUGHT is set
    // For each term: the terms that were at some time before it when it was predicted, itself
    // included, and those that at some time were not.
    TermSet after[MOST_MODALITIES * MOST_FRAMES], without[MOST_MODALITIES * MOST_FRAMES];
    ValueRange ranges[MOST_MODALITIES][MOST_CODES]; // of each value of a vector, or of flow
    char columns[MOST_MODALITIES][COLUMNS_SIZE];    // a vector's names, if its records had any
} Taught;

typedef enum { AXIS_X, AXIS_Y, AXIS_TIME } Axis;

// How the model was meant to be asked.
typedef struct {
    double poke_length;   // in its pixels; 0 for POKE_LENGTH
    bool still_corners;   // pokes and maps of motion also give the four corners as still
    bool causal_pointers; // patches that are sampled together see the earlier ones among them
    bool early_tracers;   // a tracer's patches stand in their frame, and are not given again late
} Prompting;

typedef struct {
    char origin[ORIGIN_SIZE]; // how the model was made, for people

    int grid, patch, frames; // the picture is grid * patch pixels a side
    int digits, levels[MOST_DIGITS];
    int vocabulary; // the product of the levels; the first digit is the most significant
    // Each token and each position has a row of its own, and each grid a head. There are then no
    // digits, and `vocabulary` is the largest of the modalities'.
    bool tables;

    int width, layers, head_size, hidden;
    double norm_epsilon;
    bool layer_norm; // norms subtract the mean; otherwise they are RMS norms
    bool raw_heads;  // queries and keys are not normalised
    // Pair i of each head turns by rope_rate[i] radians for each step along rope_axis[i].
    double rope_rate[MOST_ROPE_PAIRS];
    Axis rope_axis[MOST_ROPE_PAIRS];

    int modality_count;
    Modality modalities[MOST_MODALITIES];
    Prompting prompting;
    Taught taught;
} Config;

MUST_CHECK int config_parse(Config *config, const char *json);
// The kind of that name, or MODALITY_KINDS.
ModalityKind kind_named(const char *name);
// Whether it is rgb, flow or camera, which pokes, futures and the default layouts are made of.
bool modality_is_basic(const Modality *modality);
// Whether any of a vector's ranges lies off zero.
bool modality_has_centre(const Modality *modality);
// What a code of value `index` of a vector stands for.
float vector_value(const Config *config, const Modality *modality, int index, int code);
// Puts the modality last, so that the others keep their numbers.
MUST_CHECK int config_append(Config *config, const Modality *modality);
// The index of the modality of that name.
MUST_CHECK int config_modality(const Config *config, const char *name);
// Its features, or NULL.
const Modality *config_features(const Config *config);
// Whether its features are matches.
bool config_matches(const Config *config);
// Fails unless the model knows that modality at that time and patch.
MUST_CHECK int config_check_place(const Config *config, int index, int time, int x, int y);
// Fails unless psi-train can build such a model.
MUST_CHECK int config_check_trainable(const Config *config);
void config_digits(const Config *config, int code, int *digits);

static inline int config_side(const Config *config)
{
    return config->grid * config->patch;
}

static inline bool modality_has_patches(const Modality *modality)
{
    return modality->kind == KIND_GRID || modality->kind == KIND_LIST || modality->matches;
}

// Whether psi makes these features from the frames.
static inline bool modality_has_encoder(const Modality *modality)
{
    return modality->encoder_layers || modality->matches;
}

// Of the square of places that a modality's pointers name.
static inline int modality_side(const Config *config, const Modality *modality)
{
    return modality_has_patches(modality) ? config->grid : 1;
}

// Whether its quantizer is that of lib/token/net.h.
static inline bool modality_has_nets(const Modality *modality)
{
    return modality->kind == KIND_GRID && modality->hidden && !modality->cell;
}

static inline int modality_vocabulary(const Config *config, const Modality *modality)
{
    return modality->vocabulary ? modality->vocabulary : config->vocabulary;
}

static inline int config_patches(const Config *config)
{
    return config->grid * config->grid;
}
