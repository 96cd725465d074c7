// Writing model files, and the presets.
#include "lib/model/model.h"
#include "lib/model/preset.h"
#include "lib/model/write.h"
#include "tests/check.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *reread(const Config *config)
{
    SCRATCH(arena);
    json_auto_t *json = config_json(config);
    CHECK_MADE(json);
    Config parsed;
    CHECK_OK(config_parse(&parsed, json_text(&arena, json, 0)));
    CHECK(parsed.vocabulary == config->vocabulary);
    json_t *again = config_json(&parsed);
    CHECK(json_equal(json, again));
    return again;
}

TEST(presets_survive_being_written)
{
    for (Preset preset = PRESET_TINY; preset <= PRESET_7B; preset++) {
        Config config = preset_config(preset);
        config.modalities[0].gain = 1.0 / 3; // needs every digit
        json_decref(reread(&config));
    }
}

TEST(the_starter_preset_is_the_starter)
{
    SCOPED(model_close) Model model = {0};
    CHECK_OK(model_open(&model, "models/starter.safetensors", NULL));
    Config preset = preset_config(PRESET_STARTER);
    memcpy(preset.origin, model.config.origin, sizeof preset.origin);
    int camera = config_modality(&preset, "camera");
    preset.modalities[camera].unseen = model.config.modalities[camera].unseen; // not of its shape
    json_auto_t *wanted = reread(&model.config);
    json_auto_t *found = reread(&preset);
    CHECK(json_equal(wanted, found));
}

static int count_up(const Tensor *tensor, void *out)
{
    for (size_t i = 0; i < tensor_count(tensor); i++)
        ((float *)out)[i] = (float)i;
    return 0;
}

TEST(tensors_come_back_aligned)
{
    static const int8_t ODD[] = {1, -2, 3};
    SCOPED(tensor_list_free) TensorList list = {0};
    CHECK_OK(tensor_list_add(&list, (Tensor){NULL, FORMAT_I8, {3}, ODD}, "odd"));
    CHECK_OK(tensor_list_add(&list, (Tensor){.shape = {2, 3, 5}, .fill = count_up}, "n.%d", 7));
    CHECK_OK(tensor_list_note(&list, "word", "\"quoted\""));
    char path[] = "/tmp/psi-test-XXXXXX";
    close(mkstemp(path));
    CHECK_OK(tensor_list_write(&list, path));
    SCOPED(tensors_close) Tensors tensors = {0};
    CHECK_OK(tensors_open(&tensors, path));
    unlink(path);

    const float *counted = tensors_floats(&tensors, 6, 5, "n.7");
    const void *odd = tensors_data(&tensors, "odd", "I8", 1, 1, 3);
    CHECK_MADE(counted && odd);
    CHECK(counted[29] == 29 && !memcmp(odd, ODD, sizeof ODD));
    CHECK(!strcmp(tensors_metadata(&tensors, "word"), "\"quoted\""));

    CHECK_OK(tensor_list_copy(&list, &tensors, "n."));
    CHECK(list.count == 3 && list.items[2].shape[2] == 5);
    CHECK(tensor_list_write(&list, path) < 0 && strstr(error_text(), "two tensors"));
    CHECK(access(path, F_OK) < 0);
}
