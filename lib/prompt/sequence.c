#include "lib/prompt/sequence.h"

#include "lib/base/random.h"

#include <math.h>
#include <string.h>

typedef struct {
    Record *record;
    const Array *pokes; // their codes, or NULL
    Value modalities;
    Source sources[MOST_TERMS];
    double shares[MOST_TERMS]; // that are given
    int flow_term;             // where the pokes go, or -1
    int rows, columns;
} Builder;

// Unless the layout says, a term is given when the record holds it. But what was recorded is not
// the outcome of an intervention, nor of a guess, so nothing after either is given.
static int plan_terms(Builder *builder, const Layout *layout)
{
    bool intervened = record_find(builder->record, "pokes.camera") || builder->pokes;
    bool guessing = false;
    for (int i = 0; i < layout->count; i++) {
        const Term *term = &layout->terms[i];
        Source *source = &builder->sources[i];
        TRY(source_find(source, builder->record, term->modality, term->time));
        if (source->vector && !source->codes)
            return FAIL("no field 'codes.%s'", term->modality);
        TRY(source->modality =
                source_number(&builder->record->arena, &builder->modalities, term->modality));
        bool flow = !strcmp(term->modality, "flow");
        bool outcome = guessing || (intervened && (flow || term->time > 0));
        bool stated = flow ? record_find(builder->record, "pokes.pushes") != NULL
                           : term->time == 1 && record_find(builder->record, "pokes.copies");
        double share = term->share >= 0 ? term->share : source->values && (stated || !outcome);
        if (share > 0 && !source->values)
            return FAIL("the layout gives %s%d, but the record has no codes for it", term->modality,
                        term->time);
        builder->shares[i] = share;
        guessing |= share < 1;
        if (flow && term->time == 0)
            builder->flow_term = i;
        builder->rows += source->height * source->width;
        if (COLUMN_CODES + source->codes > builder->columns)
            builder->columns = COLUMN_CODES + source->codes;
    }
    return 0;
}

// Writes the given patches, then the asked ones.
static int write_term(int32_t *row, int columns, const Source *source, double share, Random random)
{
    int count = source->height * source->width;
    SCRATCH(arena);
    int *order = ARENA_NEW(&arena, int, count);
    NEED(order);
    random_order(&random, order, count);
    for (int giving = 1; giving >= 0; giving--) {
        long left = lround(share * count);
        for (int i = 0; i < count; i++) {
            int patch = order[i];
            bool given = (!source->known || source->known[patch]) && left-- > 0;
            if (given == giving)
                row = source_write_row(
                    row, columns, source, patch % source->width, patch / source->width,
                    given ? source->values + (size_t)patch * source->codes : NULL, source->codes);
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
        row = source_write_row(row, builder->columns, &builder->sources[builder->flow_term], at[0],
                               at[1], codes, shape[2]);
    return record_set(record, "sequence.fork", INT_VALUE(fork));
}

static int start_builder(Builder *builder, Record *record)
{
    *builder =
        (Builder){record, .modalities = EMPTY_LIST, .flow_term = -1, .columns = COLUMN_CODES + 1};
    NEED(source_frames(record));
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
    if ((builder.pokes || record_find(record, "pokes.pushes")) && builder.flow_term < 0)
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
                       builder.shares[i], random_branch(random, source->time)));
        row += source->height * source->width;
    }
    return record_set(record, "sequence.modalities", builder.modalities);
}
