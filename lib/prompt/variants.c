#include "lib/prompt/variants.h"

#include "lib/prompt/sequence.h"

#include <stdlib.h>
#include <string.h>

int variants_read(VariantSet *set, const char *path, Losses *losses)
{
    static const char *const KEPT[] = {"key", "codes", "known", "quantizers", "pokes"};
    SCOPED(reader_close) Reader *reader = reader_open(1, (char *const *)&path, losses);
    NEED(reader);
    SCOPED(record_clear) Record record = EMPTY_RECORD;
    int got = 0;
    while ((got = reader_next(reader, &record)) > 0) {
        if (record_continues_clip(&record))
            continue;
        TRY(list_reserve(&set->records, &set->capacity, set->count + 1, sizeof(Record)));
        Record *kept = &set->records[set->count++];
        *kept = EMPTY_RECORD;
        for (size_t i = 0; i < COUNT_OF(KEPT); i++)
            TRY(record_copy_family(kept, &record, KEPT[i]));
    }
    return got;
}

void variants_free(VariantSet *set)
{
    for (size_t i = 0; i < set->count; i++)
        record_clear(&set->records[i]);
    free(set->records);
    *set = (VariantSet){0};
}

static bool belongs(const VariantSet *set, const Record *variant, const Record *record)
{
    return set->unmatched || !strcmp(record_key(variant), record_key(record));
}

static int count_own(VariantSet *set, const Record *record)
{
    int count = 0;
    for (size_t i = 0; !set->unmatched && i < set->count; i++)
        count += belongs(set, &set->records[i], record);
    if (!set->prompts++ && !count && set->count) {
        set->unmatched = true;
        return (int)set->count;
    }
    return count ? count : FAIL("with several records, each needs a variant that has its key");
}

// A variant may give a modality that the record only asks for.
static int merge_quantizers(Record *record, const Record *variant)
{
    const Value *theirs = record_find(variant, "quantizers");
    Value *ours = record_map(record, "quantizers");
    NEED(ours);
    for (const Item *item = theirs && theirs->type == VALUE_MAP ? theirs->first : NULL; item;
         item = item->next) {
        const Value *own = value_find(ours, item->name);
        if (item->value.type != VALUE_TEXT ||
            (own && (own->type != VALUE_TEXT || strcmp(own->text, item->value.text) != 0)))
            return FAIL("its %s codes are from another model", item->name);
        Value text;
        TRY(value_text(&record->arena, item->value.text, &text));
        NEED(value_set(&record->arena, ours, item->name, text));
    }
    return 0;
}

// The key decides the order of the patches, so the variant takes the record's.
static int lay_out_variant(const Record *variant, const Layout *layout, uint64_t seed,
                           Record *record, int32_t *rows)
{
    SCOPED(record_clear) Record copy = EMPTY_RECORD;
    TRY(record_copy(&copy, variant));
    TRY(record_set_text(&copy, "key", record_key(record)));
    TRY(sequence_build(layout, seed, &copy));
    if (record_find(&copy, "sequence.pokes"))
        return FAIL("its pokes are variants already; psi-poke --push gives one flow");
    const Array *own = &record_find(record, "sequence")->array;
    const Array *sequence = record_array(&copy, "sequence", I32, own->rank, own->shape);
    NEED(sequence);
    memcpy(rows, sequence->data, array_bytes(sequence));
    return merge_quantizers(record, variant);
}

int variants_add(VariantSet *set, const Layout *layout, uint64_t seed, Record *record)
{
    if (record_find(record, "sequence.pokes") || record_find(record, "sequence.points") ||
        !strcmp(layout->terms[0].modality, "features"))
        return FAIL("variants go with neither pokes, points nor features");
    int count = count_own(set, record);
    TRY(count);
    const Array *own = &record_find(record, "sequence")->array;
    int32_t *rows = record_add_array(record, "sequence.variants", I32,
                                     SHAPE(count, own->shape[0], own->shape[1]));
    NEED(rows);
    for (const Record *variant = set->records; variant < set->records + set->count; variant++) {
        if (!belongs(set, variant, record))
            continue;
        if (lay_out_variant(variant, layout, seed, record, rows) < 0)
            return FAIL_IN("variant '%s'", record_key(variant));
        rows += own->count;
    }
    return 0;
}
