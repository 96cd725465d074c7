#include "lib/prompt/prompt.h"

#include "lib/model/taught.h"
#include "lib/prompt/builder.h"
#include "lib/prompt/sequence.h"

#include <string.h>

// The quantizers of the modalities that a sequence names, in its own numbering.
typedef struct {
    const Record *record;
    const Quantizer *quantizers[MOST_TERMS];
    bool named[MOST_TERMS]; // by the record, as it must be if any of its codes are given
    int count;
} SequenceQuantizers;

static int open_quantizers(SequenceQuantizers *used, Tokenizer *tokenizer, const Record *record)
{
    *used = (SequenceQuantizers){record};
    const Value *list = record_find(record, "sequence.modalities");
    if (!list || list->type != VALUE_LIST || list->count > MOST_TERMS)
        return FAIL("field 'sequence.modalities' is missing, or no list of names");
    for (const Item *item = list->first; item; item = item->next) {
        if (item->value.type != VALUE_TEXT)
            return FAIL("field 'sequence.modalities' holds something that is not a name");
        const Quantizer *quantizer = tokenizer_get(tokenizer, item->value.text, ANY);
        NEED(quantizer);
        TRY(fingerprint_check(record, quantizer, false));
        used->named[used->count] = fingerprint_check(record, quantizer, true) == 0;
        used->quantizers[used->count++] = quantizer;
    }
    return 0;
}

static bool below(int32_t value, int end)
{
    return value >= 0 && value < end;
}

static int read_group(Group *group, const SequenceQuantizers *used, const int32_t *row, int columns)
{
    if (!below(row[COLUMN_MODALITY], used->count))
        return FAIL("the sequence names a modality that it does not list");
    const Quantizer *quantizer = used->quantizers[row[COLUMN_MODALITY]];
    const Modality *modality = quantizer->modality;
    TRY(config_check_place(quantizer->config, quantizer->index, row[COLUMN_TIME], row[COLUMN_X],
                           row[COLUMN_Y]));
    *group = (Group){{quantizer->index, 0, row[COLUMN_X], row[COLUMN_Y], row[COLUMN_TIME]},
                     .asked = row[COLUMN_CODES] == ASKED && modality->codes,
                     .count = modality->codes};
    if (group->asked)
        return 0;
    for (int i = 0; i < group->count; i++) {
        if (COLUMN_CODES + i >= columns ||
            !below(row[COLUMN_CODES + i], modality_vocabulary(quantizer->config, modality)))
            return FAIL("a patch of '%s' lacks a code, or has one outside the vocabulary",
                        modality->name);
        group->codes[i] = row[COLUMN_CODES + i];
    }
    return used->named[row[COLUMN_MODALITY]] ? 0 : fingerprint_check(used->record, quantizer, true);
}

static Group *read_groups(const SequenceQuantizers *used, const Array *rows, Arena *arena)
{
    int columns = rows->shape[rows->rank - 1];
    size_t count = rows->count / columns;
    if (count > LIMIT_SEQUENCE_PATCHES) {
        error_set("the sequence is past the limit of %d patches", LIMIT_SEQUENCE_PATCHES);
        return NULL;
    }
    Group *groups = ARENA_NEW(arena, Group, count);
    for (size_t i = 0; groups && i < count; i++)
        if (read_group(&groups[i], used, (const int32_t *)rows->data + i * columns, columns) < 0)
            return NULL;
    return groups;
}

static int read_pokes(Prompt *prompt, const SequenceQuantizers *used, int columns, Arena *arena)
{
    const Array *own =
        record_array(used->record, "sequence.pokes", I32, SHAPE(ANY, ANY, ANY, columns));
    NEED(own);
    NEED(prompt->own = read_groups(used, own, arena));
    prompt->points = own->shape[0];
    prompt->pokes = own->shape[1];
    prompt->own_count = own->shape[2];
    for (size_t i = 0; i < own->count / columns; i++)
        if (prompt->own[i].asked)
            return FAIL("a poke has no codes");
    int64_t fork = record_int(used->record, "sequence.fork", -1);
    if (fork < 0 || fork > prompt->count)
        return FAIL("field 'sequence.fork' is missing, or outside the sequence");
    prompt->fork = (int)fork;
    return 0;
}

static bool gives_the_same(const Group *a, const Group *b)
{
    return !a->asked && !b->asked && !memcmp(&a->pointer, &b->pointer, sizeof a->pointer) &&
           !memcmp(a->codes, b->codes, a->count * sizeof *a->codes);
}

// Where a prompt gives the same as `group` within the term that is at `first`, or -1.
static int find_in_term(const Group *groups, int first, int count, const Group *group)
{
    for (int i = first; i < count && groups[i].pointer.modality == group->pointer.modality &&
                        groups[i].pointer.time == group->pointer.time;
         i++)
        if (gives_the_same(&groups[i], group))
            return i;
    return -1;
}

// A term's patches may come in any order, so those that all variants share go first. That ends with
// the first term in which they differ.
static void share_prefix(Prompt *prompt, const Config *config)
{
    int count = prompt->count;
    for (int i = 0; i < count; i++) {
        Group group = prompt->groups[i];
        bool shared = find_in_term(prompt->groups, prompt->shared, count, &group) >= 0 &&
                      config->modalities[group.pointer.modality].kind != KIND_LIST;
        for (size_t v = 0; shared && v < (size_t)prompt->pokes; v++)
            shared = find_in_term(prompt->variants + v * count, prompt->shared, count, &group) >= 0;
        if (!shared)
            continue;
        for (Group *variant = prompt->variants;
             variant < prompt->variants + (size_t)prompt->pokes * count; variant += count)
            groups_move_forward(variant, find_in_term(variant, prompt->shared, count, &group),
                                prompt->shared);
        groups_move_forward(prompt->groups, i, prompt->shared++);
    }
}

static int read_variants(Prompt *prompt, const SequenceQuantizers *used, int columns, Arena *arena)
{
    const Array *rows =
        record_array(used->record, "sequence.variants", I32, SHAPE(ANY, prompt->count, columns));
    NEED(rows);
    if (prompt->own || !rows->count)
        return FAIL("field 'sequence.variants' is empty, or comes with pokes");
    prompt->pokes = rows->shape[0];
    NEED(prompt->variants = ARENA_NEW(arena, Group, rows->count / columns));
    for (size_t i = 0; i < rows->count / columns; i++)
        TRY(read_group(&prompt->variants[i], used, (const int32_t *)rows->data + i * columns,
                       columns));
    return 0;
}

static int read_seeds(Prompt *prompt, const Record *record)
{
    const Array *seeds = record_array(record, "sequence.points", I32, SHAPE(ANY, 2));
    NEED(seeds);
    if (prompt->own_count || prompt->list < 0)
        return FAIL(
            "field 'sequence.points' needs a prompt that asks for a list, and has no pokes");
    prompt->seeds = seeds->data;
    prompt->points = seeds->shape[0];
    for (size_t i = 0; i < seeds->count; i++)
        if (!below(prompt->seeds[i], 2 * LIST_MOST_GRID))
            return FAIL("field 'sequence.points' holds a cell outside the picture");
    return 0;
}

static int find_list(Prompt *prompt, const Config *config)
{
    prompt->list = -1;
    for (const Group *group = prompt->groups + prompt->shared;
         group < prompt->groups + prompt->count; group++) {
        if (!group->asked || config->modalities[group->pointer.modality].kind != KIND_LIST)
            continue;
        if (prompt->list >= 0)
            return FAIL("a prompt can ask for one list, in one row");
        prompt->list = group->pointer.modality;
    }
    return 0;
}

static int find_features(Prompt *prompt, const Config *config, const Record *record)
{
    for (const Group *group = prompt->groups; group < prompt->groups + prompt->count; group++) {
        const Modality *modality = &config->modalities[group->pointer.modality];
        if (modality->kind != KIND_FEATURES)
            continue;
        const Array *codes = record_array(record, "codes.features", I8,
                                          SHAPE(1, config->grid, config->grid, modality->channels));
        NEED(codes);
        prompt->features = codes->data;
        break;
    }
    return 0;
}

static bool is_poked(const Prompt *prompt, const Record *record)
{
    return prompt->own_count || record_find(record, "pokes.pushes") ||
           record_find(record, "pokes.copies");
}

int prompt_read(Prompt *prompt, Tokenizer *tokenizer, const Record *record, Arena *arena)
{
    if (!record_find(record, "sequence"))
        return FAIL("no field 'sequence'; psi-seq makes it");
    const Array *rows = record_array(record, "sequence", I32, SHAPE(ANY, ANY));
    NEED(rows);
    if (rows->shape[1] <= COLUMN_CODES)
        return FAIL("field 'sequence' has too few columns");
    SequenceQuantizers used;
    TRY(open_quantizers(&used, tokenizer, record));
    *prompt = (Prompt){.count = rows->shape[0], .fork = rows->shape[0], .points = 1, .pokes = 1};
    NEED(prompt->groups = read_groups(&used, rows, arena));
    if (record_find(record, "sequence.pokes"))
        TRY(read_pokes(prompt, &used, rows->shape[1], arena));
    const Config *config = &tokenizer->model->config;
    if (config->prompting.still_corners && !record_find(record, "sequence.variants") &&
        (is_poked(prompt, record) || record_find(record, "pokes.camera"))) {
        Quantizer *flow = tokenizer_get(tokenizer, "flow", FLOW_CHANNELS);
        NEED(flow);
        TRY(groups_hold_corners(prompt->groups, prompt->count, flow));
    }
    if (record_find(record, "sequence.variants")) {
        TRY(read_variants(prompt, &used, rows->shape[1], arena));
        share_prefix(prompt, config);
    }
    while (!prompt->variants && prompt->shared < prompt->fork &&
           !prompt->groups[prompt->shared].asked)
        prompt->shared++;
    TRY(find_features(prompt, config, record));
    TRY(find_list(prompt, config));
    return record_find(record, "sequence.points") ? read_seeds(prompt, record) : 0;
}

// Where the group's patch lies in `source`, or -1 if the record holds no codes for it.
static int patch_in_source(const TermCodes *source, const Group *group)
{
    Token at = group->pointer;
    bool held = source->values && source->kind != KIND_LIST && source->codes == group->count &&
                at.x < source->width && at.y < source->height;
    return held ? at.y * source->width + at.x : -1;
}

int prompt_add_truth(Prompt *prompt, const Config *config, const Record *record)
{
    bool any = false;
    for (Group *group = prompt->groups; group < prompt->groups + prompt->count; group++) {
        Token at = group->pointer;
        TermCodes source;
        TRY(source_find(&source, record, config->modalities[at.modality].name, at.time));
        int patch = patch_in_source(&source, group);
        if (!group->asked || patch < 0 || (source.known && !source.known[patch]))
            continue;
        memcpy(group->codes, source.values + (size_t)patch * source.codes,
               source.codes * sizeof(uint16_t));
        any = group->revealable = true;
    }
    return any ? 0 : FAIL("nothing to reveal: the record has no codes for what the prompt asks");
}

void prompt_drop_untaught_camera(Prompt *prompt, const Config *config, const Record *record)
{
    int camera = config_modality(config, "camera");
    if (!is_poked(prompt, record) || prompt->variants || camera < 0 || taught_takes(config, camera))
        return;
    for (int i = prompt->shared - 1; i >= 0; i--) {
        Group *group = &prompt->groups[i];
        bool still = group->pointer.modality == camera;
        for (int c = 0; still && c < group->count; c++)
            still = vector_value(config, &config->modalities[camera], c, group->codes[c]) == 0;
        if (!still)
            continue;
        memmove(group, group + 1, (--prompt->count - i) * sizeof *group);
        prompt->shared--;
        prompt->fork--;
    }
}

int prompt_check_range(const Prompt *prompt, const Config *config, const Record *record)
{
    for (const Group *group = prompt->groups; group < prompt->groups + prompt->count; group++) {
        Token at = group->pointer;
        const char *name = config->modalities[at.modality].name;
        if ((group->asked && !group->revealable) || !strcmp(name, "rgb") ||
            !record_find(record, field_name("known", name, -1).text))
            continue;
        TermCodes source;
        TRY(source_find(&source, record, name, at.time));
        int patch = patch_in_source(&source, group);
        if (patch >= 0 && source.known[patch] == KNOWN_PAST_RANGE)
            return FAIL(
                "the prompt gives %s%d, whose patch %d,%d is past what the model's codes can state",
                name, at.time, at.x, at.y);
    }
    return 0;
}

int prompt_open(Prompt *prompt, Tokenizer *tokenizer, const Record *record, Arena *arena)
{
    const Config *config = &tokenizer->model->config;
    TRY(prompt_read(prompt, tokenizer, record, arena));
    prompt_drop_untaught_camera(prompt, config, record);
    return prompt_check_range(prompt, config, record);
}

void *prompt_result(const Prompt *prompt, const Config *config, Record *record, const char *name,
                    Dtype dtype, int each, int branch, Token pointer)
{
    const Modality *modality = &config->modalities[pointer.modality];
    FieldName field = field_name(name, modality->name, pointer.time);
    int side = modality_side(config, modality),
        shape[] = {prompt->points, prompt->pokes, 1, side, side, each};
    const Value *value = record_find(record, field.text);
    char *elements =
        value ? value->array.data
              : record_add_array(record, field.text, dtype, (int)COUNT_OF(shape) - !each, shape);
    size_t patch = ((size_t)branch * side + pointer.y) * side + pointer.x;
    return elements ? elements + patch * (each ? each : 1) * dtype_size(dtype) : NULL;
}

int prompt_branch(const Prompt *prompt, int branch, Group *groups)
{
    if (prompt->variants) {
        int count = prompt->count - prompt->shared;
        memcpy(groups, prompt->variants + (size_t)branch * prompt->count + prompt->shared,
               count * sizeof *groups);
        return count;
    }
    size_t first = (size_t)branch * prompt->own_count;
    int count = 0;
    for (int i = prompt->shared; i <= prompt->count; i++) {
        for (int j = 0; i == prompt->fork && j < prompt->own_count; j++)
            groups[count++] = prompt->own[first + j];
        bool listed = i < prompt->count;
        for (int j = 0; listed && j < prompt->own_count; j++)
            listed = memcmp(&prompt->own[first + j].pointer, &prompt->groups[i].pointer,
                            sizeof(Token)) != 0;
        if (listed)
            groups[count++] = prompt->groups[i];
    }
    return count;
}
