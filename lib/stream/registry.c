#include "lib/stream/registry.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

// The steps from pictures to samples. Each one's fields go stale with any step before it, and with
// each other.
#define ENCODED " frames pokes codes "
#define PROMPTED ENCODED "sequence "
#define SAMPLED PROMPTED "sampled "

static const FieldInfo FIELDS[] = {
    {"key", "", .structural = true},
    {"source", "", .structural = true},
    {"start", "", .structural = true},
    {"last", "", .structural = true},
    {"settings", "", .structural = true},
    {"benchmark", "", .structural = true},
    {"times", "T", F64, .structural = true},
    {"indices", "T", I64, .structural = true},
    {"frames", "THW3", U8, GEOMETRY_COLOURS, .structural = true},

    {"unscaled", "2", I32},
    {"camera", "S6", F32, GEOMETRY_POSES},
    {"intrinsics", "4", F32, GEOMETRY_INTRINSICS},
    {"actions", "TA", F32},
    {"features", "", .derived_from = " frames "},

    {"flow", "SHW2", F32, GEOMETRY_FLOW},
    {"unoccluded", "SHW", U8, GEOMETRY_UNOCCLUDED, " flow "},
    {"points", "PC", F32, GEOMETRY_POINTS},
    {"boxes", "", .derived_from = " frames "},
    {"tracks", "PT2", F32, GEOMETRY_TRACKS},
    {"visible", "PT", U8, GEOMETRY_VISIBLE, " tracks "},
    {"occluded", "PT", U8, .derived_from = " tracks frames "},
    {"tracks.response", "PT", F32, .derived_from = " tracks "},
    {"motion", "HW", F32, GEOMETRY_SCALARS},
    {"depth", "HW", F32, GEOMETRY_SCALARS},
    {"depth.estimated", "", .derived_from = " depth "},
    {"segments", "NHW", U8, GEOMETRY_SCALARS},
    {"segments.confidence", "", .derived_from = " segments "},
    {"unlabelled.segments", "1HW", U8, GEOMETRY_SCALARS, " segments "},
    {"shadows", "", .derived_from = " segments "},
    {"jenga", "", .derived_from = " segments "},
    {"masks", "NTHW", U8, GEOMETRY_SCALARS},
    {"arrows", "NK4", F32, GEOMETRY_ARROWS},

    {"pokes", "PK4", F32, GEOMETRY_ARROWS},
    {"pokes.unit", "", .derived_from = " pokes "},
    {"pokes.usual_length", "", .derived_from = " pokes "},
    {"pokes.camera", "6", F32, GEOMETRY_POSES},
    {"pushes", "N4", F32, GEOMETRY_ARROWS},
    {"copies", "N4", F32, GEOMETRY_ARROWS},
    {"erased", "N4", F32, GEOMETRY_ARROWS},
    {"futures", "NFHW3", U8, GEOMETRY_COLOURS, " pokes sampled futures "},
    {"futures.flow", "NFHW2", F32, GEOMETRY_FLOW},

    {"codes", "", .derived_from = ENCODED},
    {"known", "", .derived_from = ENCODED},
    {"quantizers", "", .derived_from = ENCODED},
    {"size", "2", I32, .derived_from = ENCODED},
    {"view", "4", F32, .derived_from = ENCODED},
    {"pokes.patches", "PK2", I32, .derived_from = ENCODED},
    {"sequence", "", .derived_from = PROMPTED},
    {"sampled", "", .derived_from = SAMPLED},
    {"given", "", .derived_from = SAMPLED},
    {"entropy", "", .derived_from = SAMPLED},
    {"logprob", "", .derived_from = SAMPLED},
    {"surprise", "", .derived_from = SAMPLED},
    {"divergence", "", .derived_from = SAMPLED},
    {"likeliest", "", .derived_from = SAMPLED},
    {"probabilities", "", .derived_from = SAMPLED},
    {"response", "", .derived_from = SAMPLED},
};

static const char *last_word(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static const FieldInfo *find_exactly(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        if (!strcmp(name, FIELDS[i].name))
            return &FIELDS[i];
    return NULL;
}

const FieldInfo *field_info(const char *name)
{
    static const FieldInfo UNKNOWN = {"", ""};
    const FieldInfo *info = find_exactly(name);
    for (const char *dot = strchr(name, '.'); !info && dot; dot = strchr(dot + 1, '.'))
        info = find_exactly(dot + 1);
    return info ? info : &UNKNOWN;
}

bool field_has_time(const FieldInfo *info)
{
    return strpbrk(info->axes, "TS") != NULL;
}

int field_shape(const FieldInfo *info, int frames, int height, int width, int shape[LIMIT_RANK])
{
    static const char LETTERS[] = "TSHW";
    const int sizes[] = {frames, frames - 1, height, width};
    int rank = 0;
    for (const char *axis = info->axes; *axis; axis++) {
        const char *letter = strchr(LETTERS, *axis);
        shape[rank++] = letter ? sizes[letter - LETTERS] : isdigit(*axis) ? *axis - '0' : ANY;
    }
    return rank;
}

const char *field_sibling(Arena *arena, const char *name, const char *word)
{
    return arena_printf(arena, "%.*s%s", (int)(last_word(name) - name), name, word);
}

static bool is_derived(const FieldInfo *info, const char *word)
{
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %s ", word);
    return info->derived_from && strstr(info->derived_from, spaced);
}

// What is derived from truth.tracks has the same prefix.
void record_drop_derived(Record *record, const char *name)
{
    size_t prefix = last_word(name) - name;
    for (const FieldInfo *info = FIELDS; info < FIELDS + COUNT_OF(FIELDS); info++) {
        if (!is_derived(info, name + prefix))
            continue;
        for (const Item *item = record->fields.first; item; item = item->next)
            if (!strncmp(item->name, name, prefix) &&
                field_in_family(item->name + prefix, info->name))
                value_remove(&record->fields, item->name);
    }
}

static bool is_encoded(const Record *record, const char *name)
{
    const Value *origins = record_find(record, ORIGINS_FIELD);
    const Item *origin = origins && origins->type == VALUE_MAP ? origins->first : NULL;
    for (; origin; origin = origin->next)
        if (origin->value.type == VALUE_TEXT && !strcmp(origin->value.text, name))
            return true;
    if (value_find(origins, name))
        return false;
    return !strcmp(name, "flow") || !strcmp(name, "camera") || field_in_family(name, "pokes") ||
           value_find(record_find(record, KINDS_FIELD), name);
}

bool record_has_codes(const Record *record)
{
    return record_find(record, "codes.rgb") || record_find(record, "codes.features");
}

int record_drop_codes_for(Record *record, const char *name)
{
    if (!record_has_codes(record) || !is_encoded(record, name))
        return 0;
    if (!record_find(record, "frames"))
        return FAIL("the codes were made without this '%s', and there is no field 'frames' to make "
                    "them again; add it before psi-tokenize",
                    name);
    record_drop_derived(record, "codes");
    return 0;
}

int record_drop_stale(Record *record, const char *name)
{
    TRY(record_drop_codes_for(record, name));
    record_drop_derived(record, name);
    return 0;
}
