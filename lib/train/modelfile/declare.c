#include "lib/train/modelfile/declare.h"

#include "lib/model/preset.h"
#include "lib/token/grid.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { OWN_GRID_CODES = 2 };

// A modality's name begins the names of its tensors, and is a field of records.
static const char TAKEN[] =
    " blocks embed head train preview psi key source start last times indices "
    "frames settings size view codes known quantizers sequence pokes points "
    "sampled given entropy logprob response futures surprise divergence likeliest "
    "probabilities candidates ";

static int start_own(Modality *modality, ModalityKind kind, const Config *config, const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz_");
    if (!length || name[length] || length >= sizeof modality->name)
        return FAIL("a modality's name is 1 to %d of a to z and _, which '%s' is not",
                    MODALITY_NAME_SIZE - 1, name);
    char word[MODALITY_NAME_SIZE + 2];
    snprintf(word, sizeof word, " %s ", name);
    if (strstr(TAKEN, word))
        return FAIL("the name '%s' has another use in models or records", name);
    *modality = (Modality){.kind = kind, .times = config->frames};
    memcpy(modality->name, name, length);
    return 0;
}

static int read_range(Tuple ends, double *centre, double *reach)
{
    *centre = ends.at[0] / 2 + ends.at[1] / 2;
    *reach = ends.at[1] / 2 - ends.at[0] / 2;
    if (*reach <= 0 || !isnormal((float)*reach) || !isfinite((float)*centre))
        return FAIL("the range %g,%g does not rise, or is past what float32 holds", ends.at[0],
                    ends.at[1]);
    return 0;
}

static int check_known(const char *name, const Declaration *declaration)
{
    if (declaration->values || declaration->ranges.count)
        return FAIL("psi knows the size and range of '%s'; give your own another name", name);
    return 0;
}

static int read_channels(Modality *modality, const Declaration *declaration)
{
    if (!declaration->values || declaration->ranges.count != 1)
        return FAIL("the model has no modality '%s'; --channels and one --range declare it",
                    modality->name);
    double reach = 0;
    TRY(read_range(declaration->ranges.items[0], &modality->offset, &reach));
    modality->gain = NET_REACH / reach;
    modality->channels = declaration->values;
    return 0;
}

static int make_own_grid(Modality *modality, const Config *config, const char *name,
                         const Declaration *declaration)
{
    TRY(start_own(modality, KIND_GRID, config, name));
    modality->codes = OWN_GRID_CODES;
    return read_channels(modality, declaration);
}

static int make_grid(Modality *modality, const Config *config, const char *name,
                     const Declaration *declaration)
{
    TRY(preset_modality(modality, name, config->frames)
            ? check_known(name, declaration)
            : make_own_grid(modality, config, name, declaration));
    for (const Modality *m = config->modalities; m < config->modalities + config->modality_count;
         m++) {
        if (modality_has_nets(m)) {
            modality->hidden = m->hidden;
            modality->encoder_blocks = m->encoder_blocks;
            modality->decoder_blocks = m->decoder_blocks;
            return 0;
        }
    }
    return FAIL("the model has no grid whose quantizer gives a size; --preset does");
}

int declare_grid(Config *config, const char *name, const Declaration *declaration)
{
    int index = config_modality(config, name);
    Modality modality;
    if (index >= 0 && !declaration->values && !declaration->ranges.count)
        modality = config->modalities[index];
    else
        TRY(make_grid(&modality, config, name, declaration));
    if (declaration->codes)
        modality.codes = declaration->codes;
    if (index < 0)
        return config_append(config, &modality);
    config->modalities[index] = modality;
    return 0;
}

static int make_own_vector(Modality *modality, const Config *config, const char *name,
                           const Declaration *declaration)
{
    const Tuples *ranges = &declaration->ranges;
    TRY(start_own(modality, KIND_VECTOR, config, name));
    if (!declaration->values)
        return FAIL("'%s' needs --vector and --range, or --from with a file that has it", name);
    if (ranges->count != 1 && ranges->count != (size_t)declaration->values)
        return FAIL("give --range once for all of the vector's %d values, or once for each",
                    declaration->values);
    if (declaration->values > MOST_CODES)
        return FAIL("a vector has at most %d values, and --channels is for features", MOST_CODES);
    modality->codes = declaration->values;
    for (int i = 0; i < modality->codes; i++)
        TRY(read_range(ranges->items[i % ranges->count], &modality->centre[i],
                       &modality->range[i]));
    return 0;
}

int declare_plain(Modality *modality, const Config *config, const char *name,
                  const Declaration *declaration)
{
    if (!preset_modality(modality, name, config->frames))
        return make_own_vector(modality, config, name, declaration);
    if (modality->kind == KIND_FEATURES && declaration_given(declaration)) {
        *modality = (Modality){"features", KIND_FEATURES, .times = 1, .asinh = true};
        return read_channels(modality, declaration);
    }
    TRY(check_known(name, declaration));
    if (modality->kind == KIND_GRID)
        return FAIL("'%s' needs --from with its quantizer, which psi-train --quantizer makes",
                    name);
    return 0;
}
