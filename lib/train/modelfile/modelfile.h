// Whole model files: what is in one, making one from parts, and making one small.
#pragma once

#include "lib/base/output.h"
#include "lib/model/model.h"
#include "lib/model/write.h"
#include "lib/train/modelfile/declare.h"

// A file of quantizers alone has none.
bool modelfile_has_transformer(const Model *model);
// Each adds a part's tensors as they are stored, and fails unless all are there in their shapes.
// Anything else in the file, such as a checkpoint's moments, is left out.
MUST_CHECK int modelfile_list_transformer(TensorList *list, const Model *model);
MUST_CHECK int modelfile_list_quantizer(TensorList *list, const Model *model,
                                        const Modality *modality);

// Whether one model's quantizers can serve in the other: the same patch and levels.
bool modelfile_codes_agree(const Config *a, const Config *b);

// The caller owns the description. psi-model(1) lists its keys.
json_t *modelfile_describe(const Model *model);
MUST_CHECK int modelfile_print(Output *output, const Model *model, const json_t *description);

typedef struct {
    int preset;       // the transformer's sizes, or if negative, those of the first source
    int side;         // the picture's, in pixels, or if 0, that of the first source
    const char *only; // the modalities to take, with commas between, or NULL for all
    uint64_t seed;
} Assembly;

// Each modality comes from the first source that has it, and the transformer is new. The list
// borrows from the sources.
MUST_CHECK int modelfile_assemble(TensorList *list, const Model *sources, int count,
                                  const Assembly *assembly);
// The presets photo and matcher need no sources, since they have no quantizer to train.
MUST_CHECK int modelfile_assemble_means(TensorList *list, const Assembly *assembly);

typedef struct {
    Texts names;
    const Model *from; // gives those that it has, with their quantizers; may be NULL
    Declaration declaration;
    int frames; // that the model is to know, or 0 for as many as before
    uint64_t seed;
} Addition;

// Integration: all of the model or checkpoint as it is stored, and the rows that embed the new
// modalities and times. The list borrows from both models.
MUST_CHECK int modelfile_add(TensorList *list, const Model *model, const Addition *addition);
// The layers' matrices become int8 with a scale for each row, and the head float16. Quantizers stay
// as they are, and so do their fingerprints. The list borrows from the model.
MUST_CHECK int modelfile_export(TensorList *list, const Model *model);
// That conversion, of a list that holds a transformer's tensors alone.
MUST_CHECK int modelfile_shrink(TensorList *list);

// Writes the model of psi-spelkenet(7) from its authors' files. `source` is their folder, or the
// transformer's file in it. The layers' matrices are int8, or else bf16. It returns 1, with
// the reason as the error text, if it wrote the model but the weights cannot be the published ones.
MUST_CHECK int modelfile_import_spelkenet(const char *source, bool int8, const char *path);
