#include "lib/cli/option.h"
#include "lib/prompt/sequence.h"

#include <stdlib.h>
#include <string.h>

static int parse_term(Term *term, const char *text)
{
    size_t letters = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    size_t digits = strspn(text + letters, "0123456789");
    const char *rest = text + letters + digits;
    if (!letters || letters >= sizeof term->modality || digits > 2 || (*rest && *rest != ':'))
        return FAIL("'%s' is not of the form NAME[TIME][:SHARE]", text);
    *term = (Term){.time = (int)strtol(text + letters, NULL, 10), .share = -1};
    memcpy(term->modality, text, letters);
    if (*rest && (parse_number(rest + 1, &term->share) < 0 || term->share < 0 || term->share > 1))
        return FAIL("the share in '%s' is not a number from 0 to 1", text);
    return 0;
}

int layout_parse(Layout *layout, const char *text)
{
    SCRATCH(arena);
    char *rest = arena_printf(&arena, "%s", text);
    NEED(rest);
    for (layout->count = 0; rest; layout->count++) {
        if (layout->count == MOST_TERMS)
            return FAIL("a layout has at most %d terms", MOST_TERMS);
        Term *term = &layout->terms[layout->count];
        const char *word = strsep(&rest, ",");
        TRY(parse_term(term, word + strspn(word, " ")));
        for (const Term *other = layout->terms; other < term; other++)
            if (other->time == term->time && !strcmp(other->modality, term->modality))
                return FAIL("%s%d comes twice", term->modality, term->time);
    }
    return 0;
}

const char *layout_default(const Record *record)
{
    return record_find(record, "pokes.camera") ? "rgb0,camera,flow" : "rgb0,rgb1:0";
}
