#include "lib/prompt/example.h"

#include "lib/prompt/interleave.h"
#include "lib/prompt/source.h"
#include "lib/token/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char STILL_MIX[] = "rgb0";
static const char VIDEO_MIX[] = "rgb0,camera/0.5,rgb1@3+rgb0:late,camera/0.5,rgb1@2";
static const char FLOW_MIX[] = "rgb0,camera/0.3,rgb1,flow@6+rgb0:late,camera/0.3,rgb1,flow@4+"
                               "rgb0,camera/0.9,flow:poke,rgb1@4+rgb0,camera/0.9,flow,rgb1@3+"
                               "rgb0,camera/0.3,flow/0.016-0.5,rgb1@2+"
                               "rgb0,camera/0.3,rgb1/0.05-0.5,flow@1";

// For a model without colours. A few pointers of each of many pictures teach it fastest.
static const char FEATURES_MIX[] =
    "features,flow/0.125:poke:isolated@24+features,flow/0.125:isolated@3+"
    "features,depth/0.125:isolated@10+features,flow/0.03-0.25:poke@1+features,depth/0.03-0.25@0.3";
static const char MATCHES_MIX[] = "features,flow:isolated";

// Late blocks are shaped as KL tracing asks: a few marks, after a small part of the next frame.
enum { MOST_LATE_BLOCKS = 6, LATE_BLOCK_REACH = 1 };
static const float LATE_AFTER_LEAST = 1.0F / 16, LATE_AFTER_MOST = 5.0F / 16;

// A term as it was drawn.
typedef struct {
    TermCodes source;
    Group *groups; // those that are listed, in order
    int count;
    int given; // the first so many carry no loss
    int late;  // the last so many wait for the next grid
    bool isolated;
    float weight;
    const Array *futures; // of flow, all of them, if it has several
} DrawnTerm;

typedef struct {
    int32_t *row;
    float *weights;
    int columns;
    float first_code_weight;
} RowWriter;

static int choose_mix(Mix *mix, const LayoutMix *mixing, const Record *clip)
{
    const Array *rgb = source_frames(clip);
    NEED(rgb);
    if (record_find(clip, "pokes") || record_find(clip, "pokes.camera") ||
        record_find(clip, "pokes.candidates"))
        return FAIL("it holds pokes, whose outcome was never recorded, so it cannot be learned");
    if (mixing->mix)
        return mix_parse(mix, mixing->mix);
    if (rgb->dtype == I8)
        return mix_parse(mix, source_has_matches(clip) ? MATCHES_MIX : FEATURES_MIX);
    if (rgb->shape[0] < 2 || mixing->frames < 2)
        return mix_parse(mix, STILL_MIX);
    return mix_parse(mix, record_find(clip, "codes.flow") ? FLOW_MIX : VIDEO_MIX);
}

// The first term whose codes the window lacks, or the count of terms. A vector is simply left out.
static int find_gap(const Layout *layout, const Record *clip, int window)
{
    for (int i = 0; i < layout->count; i++) {
        TermCodes source;
        TRY(source_find(&source, clip, layout->terms[i].modality, window + layout->terms[i].time));
        if (!source.values && source.kind != KIND_VECTOR)
            return i;
    }
    return layout->count;
}

// Zeroes the weight of each layout that does not fit, and returns how many do.
static int drop_unfit_layouts(Mix *mix, const Record *clip, int window)
{
    int fitting = 0;
    for (Layout *layout = mix->layouts; layout < mix->layouts + mix->count; layout++) {
        int gap = find_gap(layout, clip, window);
        TRY(gap);
        fitting += gap == layout->count;
        layout->weight *= gap == layout->count;
    }
    return fitting;
}

static const Array *find_futures(const Record *clip)
{
    const Value *codes = record_find(clip, "codes.flow");
    bool several = codes && codes->type == VALUE_ARRAY && codes->array.rank == FUTURES_RANK &&
                   codes->array.dtype == U16 && codes->array.count;
    return several ? &codes->array : NULL;
}

static int future_count(const Record *clip)
{
    return find_futures(clip) ? find_futures(clip)->shape[0] : 1;
}

// Makes `one` the clip as if it had that future alone. It borrows the clip's fields.
static int choose_future(Record *one, const Record *clip, int future)
{
    for (const Item *item = clip->fields.first; item; item = item->next) {
        Value value = item->value;
        Array *array = &value.array;
        if (find_futures(clip) && value.type == VALUE_ARRAY && array->rank &&
            array->shape[0] == future_count(clip) &&
            (!strcmp(item->name, "codes.flow") || !strcmp(item->name, "known.flow"))) {
            array->count /= array->shape[0];
            array->data = (char *)array->data + future * array_bytes(array);
            memmove(array->shape, array->shape + 1, --array->rank * sizeof *array->shape);
        }
        NEED(value_append(&one->arena, &one->fields, item->name, value));
    }
    return 0;
}

static int count_windows(const LayoutMix *mixing, const Record *clip)
{
    Mix mix;
    TRY(choose_mix(&mix, mixing, clip));
    int frames = source_frames(clip)->shape[0];
    int windows = 0;
    int fitting = 0;
    while (windows < frames && (fitting = drop_unfit_layouts(&mix, clip, windows)) > 0)
        windows++;
    TRY(fitting);
    if (windows || (record_continues_clip(clip) && record_ends_clip(clip)))
        return windows;
    int gap = find_gap(mix.layouts, clip, 0);
    TRY(gap);
    const Term *term = &mix.layouts[0].terms[gap % mix.layouts[0].count];
    return FAIL("the layout has %s%d, but the record has no codes for it", term->modality,
                term->time);
}

int example_windows(const LayoutMix *mixing, const Record *clip)
{
    SCOPED(record_clear) Record one = EMPTY_RECORD;
    TRY(choose_future(&one, clip, 0));
    int windows = count_windows(mixing, &one);
    return windows < 0 ? -1 : windows * future_count(clip);
}

static Layout *draw_layout(Mix *mix, Random *random)
{
    double total = 0;
    Layout *chosen = mix->layouts;
    for (Layout *layout = mix->layouts; layout < mix->layouts + mix->count; layout++) {
        total += layout->weight;
        if (random_uniform(random) * total < layout->weight)
            chosen = layout;
    }
    return chosen;
}

// Repeats all but the first term for later frames, as far as the clip and the draw go.
static int extend(Layout *layout, int frames, const Record *clip, int window, Random *random)
{
    int step = layout->count - 1;
    int room = source_frames(clip)->shape[0] - window;
    int more = random_below(random, (room < frames ? room : frames) - 1);
    for (int i = 0; i < more * step && layout->count + step - i % step <= MOST_TERMS; i++) {
        layout->terms[layout->count] = layout->terms[layout->count - step];
        layout->terms[layout->count++].time++;
    }
    return layout->count = find_gap(layout, clip, window);
}

static void swap(Group *a, Group *b)
{
    Group held = *a;
    *a = *b;
    *b = held;
}

static int first_code(const DrawnTerm *part, int i)
{
    return part->groups[i].codes[0];
}

// An object may fill most of a picture, but it does not move alike in all futures.
static int counted_code(const DrawnTerm *part, int i)
{
    return part->futures ? ((const uint16_t *)part->futures->data)[(size_t)i * part->source.codes]
                         : first_code(part, i);
}

// Most of a field is background, so what moves is found as what has another first code than the
// commonest. The order is already random, so the first such patch is a fair draw.
static int lead_with_poke(DrawnTerm *part, Arena *arena)
{
    int codes = 1,
        count = part->futures ? (int)(part->futures->count / part->source.codes) : part->count;
    for (int i = 0; i < count; i++)
        codes = counted_code(part, i) < codes ? codes : counted_code(part, i) + 1;
    int *uses = ARENA_NEW(arena, int, codes);
    NEED(uses);
    int commonest = 0;
    for (int i = 0; i < count; i++)
        if (++uses[counted_code(part, i)] > uses[commonest])
            commonest = counted_code(part, i);
    int poke = 0;
    while (poke < part->count && first_code(part, poke) == commonest)
        poke++;
    if (poke < part->count)
        swap(&part->groups[0], &part->groups[poke]);
    part->given = 1;
    return 0;
}

static void hold_back_blocks(DrawnTerm *part, Random *random)
{

    for (int blocks = 1 + random_below(random, MOST_LATE_BLOCKS); blocks > 0; blocks--) {
        int x = random_below(random, part->source.width);
        int y = random_below(random, part->source.height);
        for (int i = part->count - part->late - 1; i >= 0; i--)
            if (abs(part->groups[i].pointer.x - x) <= LATE_BLOCK_REACH &&
                abs(part->groups[i].pointer.y - y) <= LATE_BLOCK_REACH)
                swap(&part->groups[i], &part->groups[part->count - ++part->late]);
    }
}

// Rounding at random makes a vector's part the chance that it is listed.
static int draw_listed(const Term *term, int all, Random *random)
{
    double share = term->least * pow(term->most / term->least, random_uniform(random));
    return (int)(share * all + random_uniform(random));
}

// A list takes no more room than a grid would, and a part of it is its beginning.
static int draw_part(DrawnTerm *part, const Term *term, Random *random, Arena *arena)
{
    const TermCodes *source = &part->source;
    if (!source->values)
        return 0;
    if (source->kind == KIND_LIST && (term->poke || term->late))
        return FAIL("'%s' is a list, which takes neither :poke nor :late", term->modality);
    if (source->kind != KIND_GRID && term->isolated)
        return FAIL("'%s' is no grid, so it cannot be :isolated", term->modality);
    part->isolated = term->isolated;
    int patches = source->height * source->width;
    TRY(part->count = source_groups(source, patches, random, arena, &part->groups));
    int all = source->kind == KIND_LIST ? part->count : patches;
    part->given = (int)lround((term->share >= 0 ? term->share : source->kind == KIND_VECTOR) * all);
    if (term->poke)
        TRY(lead_with_poke(part, arena));
    int listed = draw_listed(term, all, random);
    part->count = listed < part->count ? listed : part->count;
    if (term->late)
        hold_back_blocks(part, random);
    return 0;
}

// In a list, a patch's tag follows from what came before, so its cover is the first code that is
// learned; and nothing follows the marker of the end.
static void write_weights(const RowWriter *writer, const DrawnTerm *part, const Group *group)
{
    int first = 0,
        end = part->isolated ? 1 : group->count; // later codes would need to see the first
    if (part->source.kind == KIND_LIST) {
        ListMarker marker = entry_marker((ListEntry){.codes = {group->codes[0]}});
        first = marker == NO_MARKER;
        end -= marker == MARKER_END;
    }
    for (int code = first; code < end; code++)
        writer->weights[code] = part->weight * (code == first ? writer->first_code_weight : 1);
}

static void write_rows(RowWriter *writer, const DrawnTerm *part, int first, int end)
{
    for (int i = first; i < end; i++, writer->weights += writer->columns - COLUMN_CODES) {
        writer->row = rows_write(writer->row, writer->columns, &part->groups[i], 1);
        if (i >= part->given)
            write_weights(writer, part, &part->groups[i]);
    }
}

static void write_late_rows(RowWriter *writer, const DrawnTerm *part)
{
    if (part)
        write_rows(writer, part, part->count - part->late, part->count);
}

static void write_parts(RowWriter *writer, const DrawnTerm *parts, int count, Random *random)
{
    const DrawnTerm *waiting = NULL;
    for (const DrawnTerm *part = parts; part < parts + count; part++) {
        int prompt = part->count - part->late;
        float after =
            LATE_AFTER_LEAST + (LATE_AFTER_MOST - LATE_AFTER_LEAST) * random_uniform(random);
        int split = (int)(after * (float)prompt);
        write_rows(writer, part, 0, split);
        if (part->source.kind != KIND_VECTOR || part->late) {
            write_late_rows(writer, waiting);
            waiting = part;
        }
        write_rows(writer, part, split, prompt);
    }
    write_late_rows(writer, waiting);
}

static int write_example(Record *example, const DrawnTerm *parts, int count,
                         float first_code_weight, Random *random)
{
    int rows = 0;
    int codes = 1;
    for (const DrawnTerm *part = parts; part < parts + count; part++) {
        rows += part->count;
        codes = part->source.codes > codes ? part->source.codes : codes;
    }
    if (rows > LIMIT_SEQUENCE_PATCHES)
        return FAIL("the sequence is past the limit of %d patches", LIMIT_SEQUENCE_PATCHES);
    RowWriter writer = {.columns = COLUMN_CODES + codes, .first_code_weight = first_code_weight};
    NEED(writer.row = record_add_array(example, "sequence", I32, SHAPE(rows, writer.columns)));
    NEED(writer.weights = record_add_array(example, "sequence.weights", F32, SHAPE(rows, codes)));
    write_parts(&writer, parts, count, random);
    const DrawnTerm *last = &parts[count - 1];
    return last->isolated && last->count > last->given
               ? record_set(example, "sequence.isolated", INT_VALUE(last->count - last->given))
               : 0;
}

static int draw_parts(DrawnTerm *parts, const Layout *layout, const Record *clip, int window,
                      Random *random, Record *example, Arena *arena)
{
    Value modalities = EMPTY_LIST;
    for (int i = 0; i < layout->count; i++) {
        const Term *term = &layout->terms[i];
        TermCodes *source = &parts[i].source;
        TRY(source_find(source, clip, term->modality, window + term->time));
        source->time = term->time;
        if (source->values)
            TRY(source->modality = source_number(&example->arena, &modalities, term->modality));
        if (source->kind == KIND_FEATURES && source->values)
            TRY(record_set(example, "codes.features", *record_find(clip, "codes.features")));
        TRY(draw_part(&parts[i], term, random, arena));
    }
    return record_set(example, "sequence.modalities", modalities);
}

static int draw_example(const LayoutMix *mixing, const Record *clip, const Array *futures,
                        int window, Random random, Record *example)
{
    Mix mix;
    TRY(choose_mix(&mix, mixing, clip));
    TRY(drop_unfit_layouts(&mix, clip, window));
    Layout *layout = draw_layout(&mix, &random);
    bool usual = !mixing->mix && record_find(clip, "codes.rgb");
    if (usual && layout->count > 1)
        TRY(extend(layout, mixing->frames, clip, window, &random));
    if (usual)
        TRY(layout_interleave_added(layout, clip, window, random));
    SCRATCH(arena);
    DrawnTerm parts[MOST_TERMS] = {0};
    for (int i = 0; i < layout->count; i++)
        parts[i].futures = strcmp(layout->terms[i].modality, "flow") != 0 ? NULL : futures;
    TRY(draw_parts(parts, layout, clip, window, &random, example, &arena));
    for (int i = 0; i < layout->count; i++) {
        const Term *term = &layout->terms[i];
        bool first_frame = layout->count > 1 && !term->time && !strcmp(term->modality, "rgb");
        parts[i].weight = (float)(term->emphasis * (first_frame ? mixing->first_frame_weight : 1));
    }
    TRY(write_example(example, parts, layout->count, (float)mixing->first_code_weight, &random));
    TRY(record_copy_family(example, clip, "view.side")); // two sizes of model may share a quantizer
    return record_copy_family(example, clip, "quantizers");
}

int example_draw(const LayoutMix *mixing, const Record *clip, int window, Random random,
                 Record *example)
{
    SCOPED(record_clear) Record one = EMPTY_RECORD;
    int futures = future_count(clip);
    TRY(choose_future(&one, clip, window % futures));
    return draw_example(mixing, &one, find_futures(clip), window / futures, random, example);
}

int example_name(const Record *clip, int window, int draw, Record *example)
{
    int futures = future_count(clip);
    uint64_t frame = (uint64_t)record_int(clip, "start", 0) + window / futures;
    const char *key = arena_printf(&example->arena, "%s@%" PRIu64 ".%" PRId64, record_key(clip),
                                   frame, (int64_t)draw * futures + window % futures);
    NEED(key);
    TRY(record_set_text(example, "key", key));
    TRY(record_copy_family(example, clip, "source"));
    return record_copy_family(example, clip, "settings");
}
