#include "lib/token/tokenizer.h"

Quantizer *tokenizer_get(Tokenizer *tokenizer, const char *modality, int channels)
{
    int index = config_modality(&tokenizer->model->config, modality);
    if (index < 0)
        return NULL;
    Quantizer *quantizer = &tokenizer->quantizers[index];
    if (!*quantizer->fingerprint) {
        quantizer_close(quantizer);
        if (quantizer_open(quantizer, tokenizer->model, modality) < 0)
            return NULL;
    }
    if (channels == ANY || quantizer->modality->channels == channels)
        return quantizer;
    error_set("the model's '%s' has %d channels, not %d", modality, quantizer->modality->channels,
              channels);
    return NULL;
}

Quantizer *tokenizer_for_codes(Tokenizer *tokenizer, const Record *record, const char *modality,
                               int channels)
{
    Quantizer *quantizer = tokenizer_get(tokenizer, modality, channels);
    return quantizer && fingerprint_check(record, quantizer, true) == 0 ? quantizer : NULL;
}

void tokenizer_close(Tokenizer *tokenizer)
{
    dinov2_close(&tokenizer->encoder);
    for (int i = 0; i < MOST_MODALITIES; i++)
        quantizer_close(&tokenizer->quantizers[i]);
}
