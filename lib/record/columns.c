#include "lib/record/columns.h"

#include <string.h>

const char *columns_of(const Record *record, const char *field)
{
    SCRATCH(arena);
    const char *name = arena_printf(&arena, "%s.columns", field);
    return name ? record_text(record, name, "") : "";
}

int columns_set(Record *record, const char *field, const char *names)
{
    const char *name = arena_printf(&record->arena, "%s.columns", field);
    NEED(name);
    if (*names)
        return record_set_text(record, name, names);
    value_remove(&record->fields, name);
    return 0;
}

static bool agree(const char *own, const char *taught)
{
    return !*own || !*taught || !strcasecmp(own, taught);
}

int columns_check(const Record *record, const char *field, const char *taught)
{
    const char *own = columns_of(record, field);
    if (strlen(own) >= COLUMNS_SIZE)
        return FAIL("the names of the columns of '%s' take over %d bytes", field, COLUMNS_SIZE - 1);
    return agree(own, taught) ? 0
                              : FAIL("'%s' has the columns %s, where the model learns from %s; "
                                     "psi-attach --columns chooses them",
                                     field, own, taught);
}

static const char *next_name(const char *names)
{
    const char *comma = strchr(names, ',');
    return comma ? comma + 1 : NULL;
}

// The place in a list of the first name of another, or -1.
static int find_name(const char *list, const char *names)
{
    size_t length = strcspn(names, ",");
    for (int place = 0; list; list = next_name(list), place++)
        if (strcspn(list, ",") == length && !strncasecmp(list, names, length))
            return place;
    return -1;
}

int columns_align(Record *record, const char *field, const char *taught)
{
    const char *own = columns_of(record, field), *name = taught;
    if (agree(own, taught))
        return 0;
    Array rows = record_find(record, field)->array;
    SCRATCH(arena);
    int count = rows.shape[rows.rank - 1], *from = ARENA_NEW(&arena, int, count);
    NEED(from);
    for (int i = 0; i < count; i++, name = next_name(name))
        if (!name || (from[i] = find_name(own, name)) < 0 || from[i] >= count)
            return columns_check(record, field, taught);
    float *aligned = record_add_array(record, field, F32, rows.rank, rows.shape);
    NEED(aligned);
    for (size_t i = 0; i < rows.count; i++)
        aligned[i] = (float)array_at(&rows, i - i % count + from[i % count]);
    return columns_set(record, field, taught);
}
