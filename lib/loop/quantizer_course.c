#include "lib/loop/quantizer_course.h"

#include "lib/bundle/bundle.h"
#include "lib/token/fields.h"
#include "lib/token/grid.h"
#include "lib/train/quantizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TUNED_HIDDEN = 256, CPU_PATCHES = 2048, GPU_PATCHES = 16384 };

typedef struct {
    Course course;
    const Model *source; // of the other quantizers, or NULL
    const Modality *modality;
    const char *field;

    float *images;
    int32_t *kept;
    size_t image_capacity, kept_capacity;
    int pictures;
    PictureBatch batch;
} QuantizerCourse;

static size_t image_values(const QuantizerCourse *quantizer)
{
    size_t side = config_side(&quantizer->course.config);
    return side * side * quantizer->modality->channels;
}

static bool is_named(const Modality *modality, const char *name)
{
    return !strcmp(modality->name, name);
}

// The field as [T,H,W,C], with no pictures if it is one plane and this is a clip's later part.
static int find_pictures(const QuantizerCourse *quantizer, const Record *record, Array *pictures)
{
    const Value *value = record_find(record, quantizer->field);
    int channels = quantizer->modality->channels;
    Dtype dtype = is_named(quantizer->modality, "rgb") ? U8 : F32;
    bool plane = channels == 1 && value && value->type == VALUE_ARRAY && value->array.rank == 2;
    if (!value && channels == 1 && record_continues_clip(record))
        return array_describe(pictures, dtype, SHAPE(0, 1, 1, 1));
    const Array *array =
        plane ? record_array(record, quantizer->field, dtype, SHAPE(ANY, ANY))
              : record_array(record, quantizer->field, dtype, SHAPE(ANY, ANY, ANY, channels));
    NEED(array);
    *pictures = *array;
    if (plane)
        *pictures =
            (Array){dtype, 4, {1, array->shape[0], array->shape[1], 1}, array->count, array->data};
    int height = pictures->shape[1], width = pictures->shape[2];
    if (height < 1 || width < 1 || height > LIMIT_SIDE || width > LIMIT_SIDE)
        return FAIL("field '%s' is outside 1 to %d pixels a side", quantizer->field, LIMIT_SIDE);
    return 0;
}

// As psi-tokenize sees it, but a patch that it would mark as unknown is NaN.
static int see_flow(const Config *config, Picture flow, View view, float *image)
{
    SCRATCH(arena);
    size_t values = (size_t)config->patch * config->patch * flow.channels;
    uint8_t *known = ARENA_NEW(&arena, uint8_t, config_patches(config));
    float *unknown = ARENA_NEW(&arena, float, values);
    NEED(known && unknown);
    TRY(view_flow(config, flow, view, (Point *)image, known));
    for (size_t i = 0; i < values; i++)
        unknown[i] = NAN;
    for (int patch = 0; patch < config_patches(config); patch++)
        if (!known[patch])
            patch_paste(config, flow.channels, image, patch, unknown);
    return 0;
}

// Colours are kept as bytes, so that a stock holds four times as many pictures.
static int see(const QuantizerCourse *quantizer, Picture picture, void *out)
{
    const Config *config = &quantizer->course.config;
    int side = config_side(config);
    View view = framing_of_whole(picture, side).view;
    if (is_named(quantizer->modality, "flow") && picture.channels == 2)
        return see_flow(config, picture, view, out);
    if (picture.dtype == F32)
        return resample(picture, view, out, side, side);
    SCRATCH(arena);
    float *levels = ARENA_NEW(&arena, float, image_values(quantizer));
    NEED(levels);
    TRY(resample(picture, view, levels, side, side));
    levels_to_bytes(out, levels, image_values(quantizer));
    return 0;
}

static int keep(void *course, const Record *record, Record *kept)
{
    const QuantizerCourse *quantizer = course;
    Array pictures;
    TRY(record_copy_family(kept, record, "key"));
    TRY(find_pictures(quantizer, record, &pictures));
    int side = config_side(&quantizer->course.config), count = pictures.shape[0];
    char *out = record_add_array(kept, "pictures", pictures.dtype,
                                 SHAPE(count, side, side, quantizer->modality->channels));
    NEED(out);
    for (int i = 0; i < count; i++, out += image_values(quantizer) * dtype_size(pictures.dtype))
        TRY(see(quantizer, picture_of(&pictures, i), out));
    return count;
}

static int add(Course *course, const Example *example)
{
    QuantizerCourse *quantizer = (QuantizerCourse *)course;
    size_t values = image_values(quantizer), at = quantizer->pictures;
    TRY(list_reserve(&quantizer->images, &quantizer->image_capacity, at + 1,
                     values * sizeof(float)));
    TRY(list_reserve(&quantizer->kept, &quantizer->kept_capacity, at + 1, sizeof(int32_t)));
    Picture picture = picture_of(&record_find(example->record, "pictures")->array, example->index);
    float *image = quantizer->images + at * values;
    if (picture.dtype == F32)
        memcpy(image, picture.data, values * sizeof *image);
    for (size_t i = 0; picture.dtype == U8 && i < values; i++)
        image[i] = (float)((const uint8_t *)picture.data)[i] / UINT8_MAX;
    Random random = example->random;
    quantizer->kept[quantizer->pictures++] = quantizer_draw_kept(quantizer->modality, &random);
    return 0;
}

static const void *take(Course *course)
{
    QuantizerCourse *quantizer = (QuantizerCourse *)course;
    quantizer->batch = (PictureBatch){quantizer->images, quantizer->kept, quantizer->pictures};
    quantizer->pictures = 0;
    return quantizer->batch.pictures ? &quantizer->batch : NULL;
}

static int complete(Course *course, TensorList *list)
{
    const QuantizerCourse *quantizer = (QuantizerCourse *)course;
    for (int i = 0; quantizer->source && i < course->config.modality_count; i++)
        if (&course->config.modalities[i] != quantizer->modality)
            TRY(bundle_list_quantizer(list, quantizer->source, &course->config.modalities[i]));
    return 0;
}

static void close_course(Course *course)
{
    QuantizerCourse *quantizer = (QuantizerCourse *)course;
    learner_close(&course->learner);
    free(quantizer->images);
    free(quantizer->kept);
    free(quantizer);
}

static void set_defaults(Course *course, const Modality *modality)
{
    float narrowness = (float)TUNED_HIDDEN / (float)modality->hidden;
    course->length = config_patches(&course->config);
    course->cpu_batch = course->full_batch = (int)ceil((double)CPU_PATCHES / course->length);
    course->gpu_batch = (int)ceil((double)GPU_PATCHES / course->length);
    course->optimizer = OPTIMIZER_MUON;
    course->muon = (Rule){0.02F, 0.01F};
    course->rules[ROLE_MATRIX] = (Rule){3e-3F * narrowness, 0.01F};
    course->rules[ROLE_VECTOR] = (Rule){3e-3F * narrowness, 0};
}

// Keeps the modalities that the files will be able to encode.
static void choose_modalities(QuantizerCourse *quantizer, const Config *shape, const char *trained)
{
    Config *config = &quantizer->course.config;
    const Config *others = quantizer->source ? &quantizer->source->config : NULL;
    config->modality_count = 0;
    for (int i = 0; i < shape->modality_count; i++) {
        Modality modality = shape->modalities[i];
        if (is_named(&modality, trained)) {
            quantizer->modality = &config->modalities[config->modality_count];
        } else if (modality.grid) {
            int index = others ? config_modality(others, modality.name) : -1;
            if (index < 0)
                continue;
            modality = others->modalities[index];
            modality.times = shape->modalities[i].times;
        }
        config->modalities[config->modality_count++] = modality;
    }
}

Course *quantizer_course(const Config *config, const Model *source, const Kernels *kernels,
                         const char *modality, const char *field)
{
    static const CourseMethods METHODS = {keep, add, take, NULL, complete, close_course};
    QuantizerCourse *quantizer = calloc(1, sizeof *quantizer);
    if (!quantizer) {
        error_set("out of memory");
        return NULL;
    }
    Course *course = &quantizer->course;
    *course = (Course){&METHODS, .config = *config, "pictures", "patches"};
    quantizer->source = source && bundle_codes_agree(config, &source->config) ? source : NULL;
    quantizer->field = field ? field : strcmp(modality, "rgb") != 0 ? modality : "frames";
    choose_modalities(quantizer, config, modality);
    course->learner = quantizer_learner(&course->config, modality, kernels);
    if (!course->learner) {
        close_course(course);
        return NULL;
    }
    set_defaults(course, quantizer->modality);
    return course;
}
