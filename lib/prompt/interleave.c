#include "lib/prompt/interleave.h"

#include "lib/prompt/source.h"
#include "lib/token/fields.h"

#include <stdio.h>
#include <string.h>

// The rest of the time it is left out, so that prompts without it stay as good as they were.
static const float EARLY_CHANCE = 0.5F, LAST_CHANCE = 0.15F;

static bool is_frame(const Term *term, int time)
{
    return term->time == time && !strcmp(term->modality, "rgb");
}

static int find_frame(const Layout *layout, int time)
{
    int index = 0;
    while (index < layout->count && !is_frame(&layout->terms[index], time))
        index++;
    return index;
}

static void insert(Layout *layout, int index, Term term)
{
    memmove(&layout->terms[index + 1], &layout->terms[index],
            (layout->count++ - index) * sizeof term);
    layout->terms[index] = term;
}

// `early` counts the terms that were put after this frame before, among which a new one takes any
// place.
static void interleave_term(Layout *layout, Term term, ModalityKind kind, int *early,
                            Random *random)
{
    int frame = find_frame(layout, term.time);
    float draw = random_uniform(random);
    // A frame's late blocks wait for the next grid, which has to be the next frame.
    bool fits_early = kind == KIND_VECTOR || !layout->terms[frame].late;
    if (kind == KIND_FEATURES) {
        if (draw < EARLY_CHANCE)
            insert(layout, 0, term);
    } else if (draw < LAST_CHANCE) {
        term.share = 0;
        insert(layout, layout->count, term);
    } else if (draw < LAST_CHANCE + EARLY_CHANCE && fits_early) {
        insert(layout, frame + 1 + random_below(random, ++*early), term);
    }
}

int layout_interleave_added(Layout *layout, const Record *clip, int window, Random random)
{
    random = random_for(random.state, "weave"); // another label would change every seed's draws
    for (int time = 0; find_frame(layout, time) < layout->count; time++) {
        int early = 0;
        for (const Item *added = kinds_first(clip); added; added = added->next) {
            TermCodes source;
            TRY(source_find(&source, clip, added->name, window + time));
            Term term = term_at(time);
            snprintf(term.modality, sizeof term.modality, "%s", added->name);
            if (source.values && layout->count < MOST_TERMS)
                interleave_term(layout, term, source.kind, &early, &random);
        }
    }
    return 0;
}
