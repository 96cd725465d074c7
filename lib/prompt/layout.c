#include "lib/prompt/layout.h"

#include "lib/record/poke.h"
#include "lib/stream/option.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EMPHASIS = 1000 };

static bool parse_share(const char *text, double *share)
{
    return parse_number(text, share) == 0 && *share >= 0 && *share <= 1;
}

static bool parse_given(Term *term, char *text)
{
    char *last = strrchr(text, ':');
    term->isolated = !strcmp(last ? last + 1 : text, "isolated");
    if (term->isolated && !last)
        return true;
    if (term->isolated)
        *last = '\0';
    term->poke = !strcmp(text, "poke");
    term->late = !strcmp(text, "late");
    return term->poke || term->late || parse_share(text, &term->share);
}

static bool parse_listed(Term *term, char *text)
{
    const char *least = strsep(&text, "-");
    return parse_share(least, &term->least) && parse_share(text ? text : least, &term->most) &&
           term->least > 0 && term->least <= term->most;
}

static bool parse_emphasis(Term *term, const char *text)
{
    return parse_number(text, &term->emphasis) == 0 && term->emphasis >= 0 &&
           term->emphasis <= MOST_EMPHASIS;
}

static int parse_term(Term *term, const char *text, Arena *arena)
{
    char *emphasis = arena_printf(arena, "%s", text);
    NEED(emphasis);
    char *given = strsep(&emphasis, "*");
    char *listed = strsep(&given, ":");
    const char *name = strsep(&listed, "/");
    size_t letters = strspn(name, "abcdefghijklmnopqrstuvwxyz_");
    size_t digits = strspn(name + letters, "0123456789");
    if (!letters || letters >= sizeof term->modality || digits > 2 || name[letters + digits])
        return FAIL("'%s' is not of the form NAME[TIME][:SHARE]", text);
    *term = term_at((int)strtol(name + letters, NULL, 10));
    memcpy(term->modality, name, letters);
    if (given && !parse_given(term, given))
        return FAIL("the share in '%s' is not a number from 0 to 1", text);
    if (listed && !parse_listed(term, listed))
        return FAIL("the part in '%s' is not a number, or a rising range, above 0 and up to 1",
                    text);
    if (emphasis && !parse_emphasis(term, emphasis))
        return FAIL("the factor in '%s' is not a number from 0 to %d", text, MOST_EMPHASIS);
    return 0;
}

static int parse_layout(Layout *layout, char *text, Arena *arena)
{
    char *rest = strsep(&text, "@");
    layout->weight = 1;
    if (text && (parse_number(text, &layout->weight) < 0 || layout->weight <= 0))
        return FAIL("the weight '%s' is not a number above 0", text);
    for (layout->count = 0; rest; layout->count++) {
        if (layout->count == MOST_TERMS)
            return FAIL("a layout has at most %d terms", MOST_TERMS);
        Term *term = &layout->terms[layout->count];
        const char *word = strsep(&rest, ",");
        TRY(parse_term(term, word + strspn(word, " "), arena));
        if (layout->count && !strcmp(term->modality, "features"))
            return FAIL("features come first in a layout");
        if (term->isolated && (rest || term->late))
            return FAIL("only a layout's last term can be :isolated, and not with :late");
        for (const Term *other = layout->terms; other < term; other++)
            if (other->time == term->time && !strcmp(other->modality, term->modality))
                return FAIL("%s%d comes twice", term->modality, term->time);
    }
    return 0;
}

int mix_parse(Mix *mix, const char *text)
{
    SCRATCH(arena);
    char *rest = arena_printf(&arena, "%s", text);
    NEED(rest);
    for (mix->count = 0; rest; mix->count++) {
        if (mix->count == MOST_LAYOUTS)
            return FAIL("a mix has at most %d layouts", MOST_LAYOUTS);
        TRY(parse_layout(&mix->layouts[mix->count], strsep(&rest, "+"), &arena));
    }
    return 0;
}

int layout_parse(Layout *layout, const char *text)
{
    Mix mix;
    TRY(mix_parse(&mix, text));
    *layout = mix.layouts[0];
    bool training = mix.count > 1;
    for (const Term *term = layout->terms; term < layout->terms + layout->count; term++)
        training |=
            term->least < 1 || term->emphasis != 1 || term->poke || term->late || term->isolated;
    return training ? FAIL("mixes, parts, factors, :poke, :late and :isolated are for training; "
                           "add --train")
                    : 0;
}

const char *layout_default(const Record *record, Arena *arena)
{
    if (record_find(record, "pokes.candidates")) {
        const char *layout = arena_printf(arena, "rgb0,%s,rgb1", candidates_vector(record));
        return layout ? layout : "";
    }
    if (!record_find(record, "codes.rgb") && record_find(record, "codes.features"))
        return record_find(record, "pokes.pushes") ? "features,flow" : "features,flow:0";
    if (record_find(record, "pokes.copies"))
        return record_find(record, "codes.pokes") || record_find(record, "pokes.pushes")
                   ? "rgb0,camera,flow,rgb1"
                   : "rgb0,camera,rgb1";
    if (record_find(record, "pokes.camera"))
        return "rgb0,camera,flow";
    if (record_find(record, "pokes.erased"))
        return record_int(record, "pokes.erased_frame", 0) ? "rgb0,rgb1" : "rgb0";
    return "rgb0,rgb1:0";
}
