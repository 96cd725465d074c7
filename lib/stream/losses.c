#include "lib/stream/stream.h"

enum { MOST_CAUSES = 10000 };

int losses_note(Losses *losses, const char *cause)
{
    losses->causes.type = VALUE_LIST;
    if (losses->causes.count == MOST_CAUSES)
        return 0;
    Value text;
    TRY(value_text(&losses->arena, cause, &text));
    return value_append(&losses->arena, &losses->causes, NULL, text) ? 0 : -1;
}

void losses_free(Losses *losses)
{
    arena_free(&losses->arena);
    *losses = (Losses){0};
}
