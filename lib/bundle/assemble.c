#include "lib/bundle/bundle.h"
#include "lib/loop/world_course.h"
#include "lib/train/export.h"
#include "lib/train/world.h"

#include <inttypes.h>
#include <stdio.h>

static int take_modalities(TensorList *list, Config *config, const Model *source)
{
    if (!bundle_codes_agree(config, &source->config))
        return FAIL("model %s: its picture, patch or levels differ from the first model's",
                    source->path);
    Config timed = world_shape(&source->config, -1, config->frames);
    for (int i = 0; i < timed.modality_count; i++) {
        const Modality *modality = &timed.modalities[i];
        if (config_modality(config, modality->name) >= 0)
            continue;
        if (config->modality_count == MOST_MODALITIES)
            return FAIL("a model can have at most %d modalities", MOST_MODALITIES);
        config->modalities[config->modality_count++] = *modality;
        TRY(bundle_list_quantizer(list, source, modality));
    }
    return 0;
}

int bundle_assemble(TensorList *list, const Model *sources, int count, int preset, uint64_t seed)
{
    Config config = world_shape(&sources[0].config, preset, 0);
    config.modality_count = 0;
    for (int i = 0; i < count; i++)
        TRY(take_modalities(list, &config, &sources[i]));
    snprintf(config.origin, sizeof config.origin,
             "Assembled by psi-model, with an untrained transformer from seed %" PRIu64 ".", seed);
    TRY(tensor_list_configure(list, &config));

    SCOPED(learner_close) Learner *learner = world_learner(&config, sources[0].kernels, true);
    NEED(learner);
    TRY(learner->methods->start(learner, NULL, seed));
    return learner_list_tensors(learner, list);
}
