#include "lib/record/poke.h"

#include "lib/stream/registry.h"

#include <math.h>
#include <string.h>

Point poke_move(int direction, int directions, double length)
{
    double angle = 2 * M_PI * direction / directions;
    return (Point){length * cos(angle), length * sin(angle)};
}

static int add_pokes(const PokeSettings *settings, Record *record)
{
    SCRATCH(arena);
    Query *queries = NULL;
    int count = points_take(&settings->points, record, false, &arena, &queries);
    TRY(count);
    const Tuples *moves = &settings->moves;
    int each = moves->count ? (int)moves->count : settings->pattern.directions;
    Poke *pokes = record_add_array(record, "pokes", F32, SHAPE(count, each, 4));
    NEED(pokes);
    for (int p = 0; p < count; p++)
        for (int k = 0; k < each; k++)
            *pokes++ =
                (Poke){queries[p].at,
                       moves->count ? (Point){moves->items[k].at[0], moves->items[k].at[1]}
                                    : poke_move(k, each, settings->pattern.length ?: POKE_LENGTH)};
    if (!moves->count && !settings->pattern.length)
        TRY(record_set(record, "pokes.usual_length", BOOL_VALUE(true)));
    return record_set_text(record, "pokes.unit", moves->count ? "picture" : "model");
}

static int add_rows(Record *record, const char *name, const Tuples *tuples)
{
    if (!tuples->count)
        return 0;
    const Array *frames = record_frames(record);
    NEED(frames);
    Poke *rows = record_add_array(record, name, F32, SHAPE((int)tuples->count, 4));
    NEED(rows);
    for (size_t i = 0; i < tuples->count; i++) {
        const double *at = tuples->items[i].at;
        rows[i] = (Poke){{at[0], at[1]}, {at[2], at[3]}};
        TRY(picture_check_point(picture_of(frames, 0), rows[i].at));
    }
    return 0;
}

// As psi-kltrace's tracer at the starter's size: light on a dark place, and dark on a light one.
static void draw_dot(uint8_t *pixels, Picture picture, Point at)
{
    static const float SIGMA_SHARE = 1.0F / 64, SIGMAS = 3;
    float sigma = SIGMA_SHARE * fmaxf(picture.width, picture.height), reach = SIGMAS * sigma;
    Box box = {fmaxf(at.x - reach, 0), fmaxf(at.y - reach, 0),
               fminf(at.x + reach + 1, picture.width), fminf(at.y + reach + 1, picture.height)};
    double brightness = 0;
    for (int drawing = 0; drawing < 2; drawing++) {
        for (int i = 0, width = box.x1 - box.x0; i < box_area(box); i++) {
            Point place = point_plus(pixel_place(i, width), (Point){box.x0, box.y0});
            float far = point_distance(place, at) / sigma, bump = expf(-far * far / 2);
            uint8_t *pixel = pixels + 3 * ((size_t)place.y * picture.width + (size_t)place.x);
            for (int c = 0; c < 3 && !drawing; c++)
                brightness += bump * (pixel[c] - UINT8_MAX / 2.0);
            for (int c = 0; c < 3 && drawing; c++)
                pixel[c] = (uint8_t)lround(
                    fmin(fmax(pixel[c] - copysign(bump * UINT8_MAX, brightness), 0), UINT8_MAX));
        }
    }
}

static int add_dots(const Tuples *dots, Record *record)
{
    NEED(record_frames(record));
    Array old = *record_frames(record);
    uint8_t *pixels = record_add_array(record, "frames", U8, old.rank, old.shape);
    NEED(pixels);
    memcpy(pixels, old.data, array_bytes(&old));
    for (const Tuple *dot = dots->items; dot < dots->items + dots->count; dot++) {
        Point at = {dot->at[0], dot->at[1]};
        TRY(picture_check_point(picture_of(&old, 0), at));
        draw_dot(pixels, picture_of(&old, 0), at);
    }
    return 0;
}

static int count_parts(const char *text, size_t length, char separator)
{
    int count = 1;
    for (size_t i = 0; i < length; i++)
        count += text[i] == separator;
    return count;
}

static int parse_candidates(const Texts *texts, Record *record)
{
    const char *first = texts->items[0];
    int steps = count_parts(first, strlen(first), '/'),
        values = count_parts(first, strcspn(first, "/"), ',');
    float *out =
        record_add_array(record, "pokes.candidates", F32, SHAPE((int)texts->count, steps, values));
    NEED(out);
    for (size_t k = 0; k < texts->count; k++) {
        char *rest = arena_printf(&record->arena, "%s", texts->items[k]), *step = NULL;
        NEED(rest);
        for (int i = 0; i < steps * values; i++) {
            step = i % values ? step : strsep(&rest, "/");
            const char *word = strsep(&step, ",");
            double number = 0;
            bool ends = (i + 1) % values == 0,
                 too_long = ends && (step || (rest && i + 1 == steps * values));
            if (!word || too_long || parse_number(word, &number) < 0)
                return FAIL("the action '%s' is not %d step%s of %d numbers, such as 1,0/0,1",
                            texts->items[k], steps, steps == 1 ? "" : "s", values);
            *out++ = (float)number;
        }
    }
    return 0;
}

static int copy_candidates(const char *field, Record *record)
{
    const Value *value = record_find(record, field);
    if (!value || value->type != VALUE_ARRAY || value->array.rank < 2 || value->array.rank > 3)
        return FAIL(
            "field '%s' is missing, or not [candidates,steps,values] or [candidates,values]",
            field);
    const Array *array = &value->array;
    float *out = record_add_array(record, "pokes.candidates", F32,
                                  SHAPE(array->shape[0], array->rank == 3 ? array->shape[1] : 1,
                                        array->shape[array->rank - 1]));
    NEED(out);
    for (size_t i = 0; i < array->count; i++)
        out[i] = (float)array_at(array, i);
    return 0;
}

const char *candidates_vector(const Record *record)
{
    return record_text(record, "pokes.vector", "actions");
}

bool poke_moves_something(const PokeSettings *settings)
{
    return points_given(&settings->points) || settings->camera.count || settings->pushes.count ||
           settings->copies.count;
}

int poke_record(const PokeSettings *settings, Record *record)
{
    if (record_has_codes(record) && !record_find(record, "frames"))
        return FAIL("no field 'frames'; psi-poke goes before psi-tokenize");
    record_drop_derived(record, "pokes");
    record_remove_family(record, "pokes");
    if (points_given(&settings->points))
        TRY(add_pokes(settings, record));
    if (settings->dots.count)
        TRY(add_dots(&settings->dots, record));
    if (settings->candidates.count || settings->candidates_field) {
        TRY(settings->candidates_field ? copy_candidates(settings->candidates_field, record)
                                       : parse_candidates(&settings->candidates, record));
        TRY(record_set_text(record, "pokes.vector", settings->vector));
    }
    TRY(add_rows(record, "pokes.pushes", &settings->pushes));
    TRY(add_rows(record, "pokes.copies", &settings->copies));
    TRY(add_rows(record, "pokes.erased", &settings->erased));
    if (settings->erased.count)
        TRY(record_set(record, "pokes.erased_frame", INT_VALUE(settings->erased_frame)));
    if (!poke_moves_something(settings))
        return 0;
    float *pose = record_add_array(record, "pokes.camera", F32, SHAPE(POSE_VALUES));
    NEED(pose);
    for (int i = 0; settings->camera.count && i < POSE_VALUES; i++)
        pose[i] = (float)settings->camera.items[0].at[i];
    return 0;
}

const Array *record_pokes(const Record *record)
{
    return record_array(record, "pokes", F32, SHAPE(ANY, ANY, 4));
}
