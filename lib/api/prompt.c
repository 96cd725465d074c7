// From pictures to codes, a prompt and its samples, and back to pictures.
#include "lib/api/model.h"
#include "lib/api/params.h"
#include "lib/prompt/distribution.h"
#include "lib/prompt/sample.h"
#include "lib/prompt/sequence.h"
#include "lib/prompt/surprise.h"

#include <string.h>

psi_tokenize_params psi_tokenize_defaults(void)
{
    return (psi_tokenize_params){0};
}

int psi_tokenize(psi_model *model, const psi_tokenize_params *params, psi_record *record)
{
    SCRATCH(arena);
    Origins origins = {0};
    for (int i = 0; i < params->source_count; i++) {
        const char *request = params->sources[i], *equals = strchr(request, '=');
        if (!equals)
            return FAIL("'%s' is not of the form NAME=FIELD", request);
        const char *modality = arena_printf(&arena, "%.*s", (int)(equals - request), request);
        NEED(modality);
        TRY(origins_set(&origins, &model->file.config, modality, equals + 1));
    }
    return tokenizer_encode(&model->tokenizer, record, &origins, params->codes_only);
}

int psi_detokenize(psi_model *model, psi_record *record)
{
    return tokenizer_decode(&model->tokenizer, record);
}

int psi_lay_out(const char *layout, uint64_t seed, psi_record *record)
{
    Layout terms;
    TRY(layout_parse(&terms, layout ? layout : layout_default(record, &record->arena)));
    return sequence_build(&terms, seed, record);
}

int psi_sample(psi_model *model, const psi_sample_params *params, uint64_t seed, psi_record *record)
{
    TRY(sample_check(*params));
    ENGINE_SCOPE(scope, model);
    if (params->score)
        return surprise_record(scope.engine, &model->tokenizer, params, record);
    if (distribution_is_asked(params))
        return distribution_record(scope.engine, &model->tokenizer, params, record);
    return sample_record(scope.engine, &model->tokenizer, params, seed, record);
}
