#include "lib/prompt/sequence.h"

#include "lib/base/random.h"
#include "lib/token/fields.h"

#include <math.h>
#include <string.h>

// A term, with what the record holds for it.
typedef struct {
    int modality, time;
    int height, width; // in patches; 1 for a vector
    int codes;
    const uint16_t *values; // [height][width][codes], or NULL
    const uint8_t *known;   // [height][width], or NULL for all
    double share;
} Source;

typedef struct {
    Record *record;
    const Array *rgb;
    const Array *pokes; // their codes, or NULL
    Value modalities;
    Source sources[MOST_TERMS];
    int flow_term; // where the pokes go, or -1
    int rows, columns;
} Builder;

static int number_modality(Builder *builder, const char *name)
{
    int index = 0;
    for (const Item *item = builder->modalities.first; item; item = item->next, index++)
        if (!strcmp(item->value.text, name))
            return index;
    Value text;
    TRY(value_text(&builder->record->arena, name, &text));
    NEED(value_append(&builder->record->arena, &builder->modalities, NULL, text));
    return index;
}

// A modality that the record lacks is taken to be a grid like the frames'.
static int find_codes(const Builder *builder, const Term *term, Source *source)
{
    const Record *record = builder->record;
    source->height = builder->rgb->shape[1];
    source->width = builder->rgb->shape[2];
    FieldName name = field_name("codes", term->modality, -1);
    const Value *value = record_find(record, name.text);
    if (!value)
        return strcmp(term->modality, "camera") ? 0 : FAIL("no field '%s'", name.text);
    if (value->type == VALUE_ARRAY && value->array.rank == 2)
        source->height = source->width = 1;
    else
        NEED(record_array(record, name.text, U16, SHAPE(ANY, source->height, source->width, ANY)));
    const Array *codes = &value->array;
    source->codes = codes->shape[codes->rank - 1];
    if (codes->dtype != U16 || source->codes < 1 || source->codes > MOST_CODES)
        return FAIL("field '%s' is not u16 with 1 to %d codes a patch", name.text, MOST_CODES);
    if (term->time >= codes->shape[0])
        return 0;
    size_t before = (size_t)term->time * source->height * source->width;
    source->values = (const uint16_t *)codes->data + before * source->codes;
    name = field_name("known", term->modality, -1);
    if (record_find(record, name.text)) {
        const Array *known = record_array(record, name.text, U8,
                                          SHAPE(codes->shape[0], source->height, source->width));
        NEED(known);
        source->known = (const uint8_t *)known->data + before;
    }
    return 0;
}

// Unless the layout says, a term is given when the record holds it. But what was recorded is not
// the outcome of an intervention, nor of a guess, so nothing after either is given.
static int plan_terms(Builder *builder, const Layout *layout)
{
    bool intervened = record_find(builder->record, "pokes.camera") || builder->pokes;
    bool guessing = false;
    for (int i = 0; i < layout->count; i++) {
        const Term *term = &layout->terms[i];
        Source *source = &builder->sources[i];
        TRY(source->modality = number_modality(builder, term->modality));
        TRY(find_codes(builder, term, source));
        bool flow = !strcmp(term->modality, "flow");
        bool outcome = guessing || (intervened && (flow || term->time > 0));
        source->time = term->time;
        source->share = term->share >= 0 ? term->share : source->values && !outcome;
        if (source->share > 0 && !source->values)
            return FAIL("the layout gives %s%d, but the record has no codes for it", term->modality,
                        term->time);
        guessing |= source->share < 1;
        if (flow && term->time == 0)
            builder->flow_term = i;
        builder->rows += source->height * source->width;
        if (COLUMN_CODES + source->codes > builder->columns)
            builder->columns = COLUMN_CODES + source->codes;
    }
    return 0;
}

static int32_t *write_row(int32_t *row, int columns, const Source *source, int x, int y,
                          const uint16_t *codes, int count)
{
    row[COLUMN_MODALITY] = source->modality;
    row[COLUMN_TIME] = source->time;
    row[COLUMN_X] = x;
    row[COLUMN_Y] = y;
    for (int i = 0; COLUMN_CODES + i < columns; i++)
        row[COLUMN_CODES + i] = codes && i < count ? codes[i] : ASKED;
    return row + columns;
}

// Writes the given patches, then the asked ones.
static int write_term(int32_t *row, int columns, const Source *source, Random random)
{
    int count = source->height * source->width;
    SCRATCH(arena);
    int *order = ARENA_NEW(&arena, int, count);
    NEED(order);
    random_order(&random, order, count);
    for (int giving = 1; giving >= 0; giving--) {
        long left = lround(source->share * count);
        for (int i = 0; i < count; i++) {
            int patch = order[i];
            bool given = (!source->known || source->known[patch]) && left-- > 0;
            if (given == giving)
                row = write_row(row, columns, source, patch % source->width, patch / source->width,
                                given ? source->values + (size_t)patch * source->codes : NULL,
                                source->codes);
        }
    }
    return 0;
}

static int write_pokes(const Builder *builder, int fork)
{
    Record *record = builder->record;
    const int *shape = builder->pokes->shape;
    const Array *patches = record_array(record, "pokes.patches", I32, SHAPE(shape[0], shape[1], 2));
    NEED(patches);
    int32_t *row = record_add_array(record, "sequence.pokes", I32,
                                    SHAPE(shape[0], shape[1], 1, builder->columns));
    NEED(row);
    const int32_t *at = patches->data;
    const uint16_t *codes = builder->pokes->data;
    for (int i = 0; i < shape[0] * shape[1]; i++, at += 2, codes += shape[2])
        row = write_row(row, builder->columns, &builder->sources[builder->flow_term], at[0], at[1],
                        codes, shape[2]);
    return record_set(record, "sequence.fork", INT_VALUE(fork));
}

static int start_builder(Builder *builder, Record *record)
{
    *builder =
        (Builder){record, .modalities = EMPTY_LIST, .flow_term = -1, .columns = COLUMN_CODES + 1};
    if (!record_find(record, "codes.rgb"))
        return FAIL("no field 'codes.rgb'; psi-tokenize makes it");
    NEED(builder->rgb = record_array(record, "codes.rgb", U16, SHAPE(ANY, ANY, ANY, ANY)));
    if ((double)builder->rgb->shape[1] * builder->rgb->shape[2] > LIMIT_SEQUENCE_PATCHES)
        return FAIL("a frame is past the limit of %d patches", LIMIT_SEQUENCE_PATCHES);
    bool poked = record_find(record, "pokes");
    if ((poked && !record_find(record, "codes.pokes")) ||
        (record_find(record, "pokes.camera") && !record_find(record, "codes.camera")))
        return FAIL("the pokes have no codes; psi-poke goes before psi-tokenize");
    if (poked) {
        NEED(builder->pokes = record_array(record, "codes.pokes", U16, SHAPE(ANY, ANY, ANY)));
        builder->columns += builder->pokes->shape[2] ? builder->pokes->shape[2] - 1 : 0;
    }
    return 0;
}

int sequence_build(const Layout *layout, uint64_t seed, Record *record)
{
    Builder builder;
    TRY(start_builder(&builder, record));
    TRY(plan_terms(&builder, layout));
    if (builder.pokes && builder.flow_term < 0)
        return FAIL("the record has pokes, which are flow, but the layout has no flow");
    if (builder.rows > LIMIT_SEQUENCE_PATCHES)
        return FAIL("the sequence is past the limit of %d patches", LIMIT_SEQUENCE_PATCHES);
    record_remove_family(record, "sequence");
    int32_t *rows = record_add_array(record, "sequence", I32, SHAPE(builder.rows, builder.columns));
    NEED(rows);
    Random root = random_for(seed, record_key(record));
    for (int i = 0, row = 0; i < layout->count; i++) {
        const Source *source = &builder.sources[i];
        if (builder.pokes && i == builder.flow_term)
            TRY(write_pokes(&builder, row));
        // A term's order does not depend on the other terms.
        Random random = random_for(root.state, layout->terms[i].modality);
        TRY(write_term(rows + (size_t)row * builder.columns, builder.columns, source,
                       random_branch(random, source->time)));
        row += source->height * source->width;
    }
    return record_set(record, "sequence.modalities", builder.modalities);
}
