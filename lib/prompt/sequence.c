#include "lib/prompt/sequence.h"

#include "lib/record/poke.h"
#include "lib/stream/registry.h"
#include "lib/token/fields.h"

#include <math.h>
#include <string.h>

typedef struct {
    Record *record;
    Arena *arena;
    const Array *pokes, *candidates; // their codes, or NULL
    Value modalities;
    Group *groups[MOST_TERMS];
    int sizes[MOST_TERMS];
    Random random;
    int flow_term; // where the pokes go, or -1
    int flow_modality;
    int candidate_term; // and the candidates
    int rows, columns;
} SequenceBuilder;

// Returns how many groups the term has. Their order does not depend on the other terms.
static int lay_out_term(const SequenceBuilder *builder, const Term *term, const TermCodes *source,
                        double share, Group **groups)
{
    Random random = random_branch(random_for(builder->random.state, term->modality), term->time);
    int all = source->height * source->width;
    if (source->kind == KIND_FEATURES) // those that are not known cannot be asked for
        return source_groups(source, all, &random, builder->arena, groups);
    if (source->kind != KIND_LIST)
        return source_groups(source, (int)lround(share * all), &random, builder->arena, groups) < 0
                   ? -1
                   : all;
    if (share == 1)
        return source_groups(source, LIMIT_SEQUENCE_PATCHES + 1, &random, builder->arena, groups);
    if (share > 0)
        return FAIL("'%s' is a list, which is given whole or asked for whole", term->modality);
    // A list that is asked for is one row, since its length is part of the answer.
    NEED(*groups = ARENA_NEW(builder->arena, Group, 1));
    **groups = group_new(token_pointer(source->modality, source->time, 0, 1), NULL, 0);
    return 1;
}

// Unless the layout says, a term is given when the record holds it. But what was recorded is not
// the outcome of an intervention, nor of a guess, so nothing after either is given.
static int plan_terms(SequenceBuilder *builder, const Layout *layout)
{
    bool intervened = record_find(builder->record, "pokes.camera") || builder->pokes;
    bool guessing = false;
    for (int i = 0; i < layout->count; i++) {
        const Term *term = &layout->terms[i];
        TermCodes source;
        TRY(source_find(&source, builder->record, term->modality, term->time));
        bool candidate = i == builder->candidate_term;
        if (candidate)
            source =
                (TermCodes){.time = term->time, KIND_VECTOR, 1, 1, builder->candidates->shape[2]};
        if (source.kind == KIND_VECTOR && !source.codes && term->share != 0)
            return FAIL("no field 'codes.%s'", term->modality);
        if (source.kind == KIND_FEATURES &&
            (!source.values || (term->share >= 0 && term->share < 1)))
            return FAIL("features are given whole, at time 0, from the field 'codes.features'");
        TRY(source.modality =
                source_number(&builder->record->arena, &builder->modalities, term->modality));
        bool flow = !strcmp(term->modality, "flow");
        bool outcome = guessing || (intervened && (flow || term->time > 0));
        bool stated = flow ? record_find(builder->record, "pokes.pushes") != NULL
                           : term->time == 1 && record_find(builder->record, "pokes.copies");
        double share = candidate ? 0
                       : term->share >= 0
                           ? term->share
                           : source.values && (stated || !outcome || source.kind == KIND_FEATURES);
        if (share > 0 && !source.values)
            return FAIL("the layout gives %s%d, but the record has no codes for it", term->modality,
                        term->time);
        guessing |= share < 1;
        if (flow && term->time == 0) {
            builder->flow_term = i;
            builder->flow_modality = source.modality;
        }
        TRY(builder->sizes[i] = lay_out_term(builder, term, &source, share, &builder->groups[i]));
        builder->rows += builder->sizes[i];
        if (builder->rows > LIMIT_SEQUENCE_PATCHES)
            return FAIL("the sequence is past the limit of %d patches", LIMIT_SEQUENCE_PATCHES);
        if (COLUMN_CODES + source.codes > builder->columns)
            builder->columns = COLUMN_CODES + source.codes;
    }
    return 0;
}

static int write_pokes(const SequenceBuilder *builder, int fork)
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
    for (int i = 0; i < shape[0] * shape[1]; i++, at += 2, codes += shape[2]) {
        Group poke = group_new((Token){builder->flow_modality, 0, at[0], at[1]}, codes, shape[2]);
        row = rows_write(row, builder->columns, &poke, 1);
    }
    return record_set(record, "sequence.fork", INT_VALUE(fork));
}

// Each takes the place of the row that asks for its vector.
static int write_candidates(const SequenceBuilder *builder, int fork)
{
    const int *shape = builder->candidates->shape;
    int32_t *row = record_add_array(builder->record, "sequence.pokes", I32,
                                    SHAPE(1, shape[0], 1, builder->columns));
    NEED(row);
    Token pointer = builder->groups[builder->candidate_term]->pointer;
    for (size_t k = 0; k < (size_t)shape[0]; k++) {
        const uint16_t *codes =
            (const uint16_t *)builder->candidates->data + k * shape[1] * shape[2];
        Group first_step = group_new(pointer, codes, shape[2]);
        row = rows_write(row, builder->columns, &first_step, 1);
    }
    return record_set(builder->record, "sequence.fork", INT_VALUE(fork));
}

// They are for the last term of their vector, since any before it is history.
static int find_candidates(SequenceBuilder *builder, const Layout *layout)
{
    const Record *record = builder->record;
    if (!record_find(record, "pokes.candidates"))
        return 0;
    if (!record_find(record, "codes.candidates") || builder->pokes)
        return FAIL("candidate actions go before psi-tokenize, and without pokes");
    NEED(builder->candidates = record_array(record, "codes.candidates", U16, SHAPE(ANY, ANY, ANY)));
    if (!builder->candidates->count || builder->candidates->shape[2] > MOST_CODES)
        return FAIL("field 'codes.candidates' is empty, or has over %d values", MOST_CODES);
    for (int i = 0; i < layout->count; i++)
        if (!strcmp(layout->terms[i].modality, candidates_vector(record)))
            builder->candidate_term = i;
    return builder->candidate_term < 0 ? FAIL("the record has candidates, but the layout has no %s",
                                              candidates_vector(record))
                                       : 0;
}

static int start_builder(SequenceBuilder *builder, Record *record, Arena *arena)
{
    *builder = (SequenceBuilder){record,
                                 arena,
                                 .modalities = EMPTY_LIST,
                                 .flow_term = -1,
                                 .candidate_term = -1,
                                 .columns = COLUMN_CODES + 1};
    NEED(source_frames(record));
    bool poked = record_find(record, "pokes");
    if ((poked && !record_find(record, "codes.pokes")) ||
        (record_find(record, "pokes.camera") && !record_find(record, "codes.camera")))
        return FAIL("the pokes have no codes; psi-poke goes before psi-tokenize");
    if (poked) {
        NEED(builder->pokes = record_array(record, "codes.pokes", U16, SHAPE(ANY, ANY, ANY)));
        if (builder->pokes->shape[2] > MOST_CODES)
            return FAIL("field 'codes.pokes' has more than %d codes a patch", MOST_CODES);
        builder->columns += builder->pokes->shape[2] ? builder->pokes->shape[2] - 1 : 0;
    }
    return 0;
}

int sequence_build(const Layout *layout, uint64_t seed, Record *record)
{
    SCRATCH(arena);
    SequenceBuilder builder;
    TRY(start_builder(&builder, record, &arena));
    builder.random = random_for(seed, record_key(record));
    TRY(find_candidates(&builder, layout));
    TRY(plan_terms(&builder, layout));
    if ((builder.pokes || record_find(record, "pokes.pushes")) && builder.flow_term < 0)
        return FAIL("the record has pokes, which are flow, but the layout has no flow");
    record_drop_derived(record, "sequence");
    int32_t *rows = record_add_array(record, "sequence", I32, SHAPE(builder.rows, builder.columns));
    NEED(rows);
    for (int i = 0, row = 0; i < layout->count; row += builder.sizes[i++]) {
        if (builder.pokes && i == builder.flow_term)
            TRY(write_pokes(&builder, row));
        if (i == builder.candidate_term)
            TRY(write_candidates(&builder, row));
        rows = rows_write(rows, builder.columns, builder.groups[i], builder.sizes[i]);
    }
    return record_set(record, "sequence.modalities", builder.modalities);
}

static bool asks_for_list(const Layout *layout, const Record *record)
{
    for (const Term *term = layout->terms; term < layout->terms + layout->count; term++)
        if (kinds_find(record, term->modality) == KIND_LIST &&
            (term->share == 0 ||
             !record_find(record, field_name("codes", term->modality, -1).text)))
            return true;
    return false;
}

static int32_t cell_at(float place, int cells)
{
    return (int32_t)fminf(fmaxf(place, 0), (float)cells - 1);
}

int sequence_point(const Layout *layout, Record *record)
{
    if (!asks_for_list(layout, record))
        return FAIL(
            "points need a layout that asks for a list of the model's, such as rgb0,segments:0");
    if (record_find(record, "sequence.pokes"))
        return FAIL("points do not go with pokes");
    Framing framing;
    TRY(framing_read(record, &framing));
    const Array *points = record_array(record, "points", F32, SHAPE(ANY, 2));
    NEED(points);
    int32_t *cell = record_add_array(record, "sequence.points", I32, SHAPE(points->shape[0], 2));
    NEED(cell);
    int cells = 2 * source_frames(record)->shape[1];
    for (int i = 0; i < points->shape[0]; i++) {
        Point at = view_apply(framing_grid_view(framing, cells), ((const Point *)points->data)[i]);
        *cell++ = cell_at(at.x, cells);
        *cell++ = cell_at(at.y, cells);
    }
    return 0;
}
