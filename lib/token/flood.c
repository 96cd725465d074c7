#include "lib/token/flood.h"

#include <string.h>

// A first code's leading octal digit is a Link, or one of these for a patch. The other digits of a
// tag count the objects, since nothing else tells the model which entries belong together.
enum { ROLE_PATCH = NO_LINK, ROLE_SEED, ROLE_STEP = MOST_OBJECTS };
enum { COVER_BITS = 3, CELL_ROW = 2 * LIST_MOST_GRID };

int cover_code(const int *covers)
{
    int code = 0;
    for (int quarter = 0; quarter < QUARTERS; quarter++)
        code = code << COVER_BITS | covers[quarter];
    return code;
}

int cover_of(int code, int quarter)
{
    return code >> (COVER_BITS * (QUARTERS - 1 - quarter)) & FULL_COVER;
}

Entry link_entry(Link link, int x, int y)
{
    return (Entry){.codes = {link * ROLE_STEP, y * CELL_ROW + x}};
}

Link entry_link(Entry entry)
{
    return entry.codes[0] < NO_LINK * ROLE_STEP ? entry.codes[0] / ROLE_STEP : NO_LINK;
}

Link link_drawn(int code)
{
    return code < NO_LINK * ROLE_STEP ? code / ROLE_STEP : LINK_END;
}

bool flood_next(const Flood *flood, Entry *entry)
{
    *entry = (Entry){0};
    if (flood->taken == flood->queued)
        return false;
    int patch = flood->queue[flood->taken];
    int role = flood->seed_quarter < 0 ? ROLE_PATCH : ROLE_SEED + flood->seed_quarter;
    *entry = (Entry){patch % flood->grid,
                     patch / flood->grid,
                     {role * ROLE_STEP + (flood->objects - 1) % MOST_OBJECTS}};
    return true;
}

static void reach(Flood *flood, int x, int y)
{
    int patch = y * flood->grid + x;
    if (x < 0 || y < 0 || x >= flood->grid || y >= flood->grid || flood->reached[patch])
        return;
    flood->reached[patch] = true;
    flood->queue[flood->queued++] = (int16_t)patch;
}

// A drawn seed may lie past the picture, and then takes the nearest cell.
static void take_link(Flood *flood, Link link, int seed)
{
    int last = 2 * flood->grid - 1;
    int x = seed % CELL_ROW < last ? seed % CELL_ROW : last;
    int y = seed / CELL_ROW < last ? seed / CELL_ROW : last;
    if (link == LINK_OBJECT || !flood->objects)
        *flood = (Flood){flood->grid, flood->objects + 1};
    flood->seed_quarter = y % 2 * 2 + x % 2;
    reach(flood, x / 2, y / 2);
}

void flood_take(Flood *flood, Entry entry)
{
    Link link = entry_link(entry);
    if (link == LINK_OBJECT || link == LINK_PART)
        take_link(flood, link, entry.codes[1]);
    if (link != NO_LINK)
        return;
    flood->taken++;
    flood->seed_quarter = -1;
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
        if (cover_of(entry.codes[1], quarter)) {
            reach(flood, entry.x + (quarter % 2 ? 1 : -1), entry.y);
            reach(flood, entry.x, entry.y + (quarter / 2 ? 1 : -1));
        }
    }
}

// A seed stands for a user's point, which is seldom on a rim, so full cells are much likelier.
static int seed_weight(int code, int quarter)
{
    int cover = cover_of(code, quarter);
    return cover * cover * cover;
}

// A link to a part of the mask that has not been reached, or else LINK_END.
static Entry draw_link(Link link, const uint16_t *mask, const bool *reached, int grid,
                       Random *random)
{
    Entry entry = link_entry(LINK_END, 0, 0);
    int total = 0;
    for (int patch = 0; patch < grid * grid; patch++) {
        for (int quarter = 0; mask[patch] && !reached[patch] && quarter < QUARTERS; quarter++) {
            int weight = seed_weight(mask[patch], quarter);
            total += weight;
            if (weight && random_below(random, total) < weight)
                entry = link_entry(link, patch % grid * 2 + quarter % 2,
                                   patch / grid * 2 + quarter / 2);
        }
    }
    return entry;
}

// Returns how many entries it wrote.
static int list_object(Flood *flood, const uint16_t *mask, int most, Random *random, Entry *entries)
{
    memset(flood->reached, false, sizeof flood->reached);
    for (int count = 0; count < most; count++) {
        Entry entry;
        if (flood_next(flood, &entry))
            entry.codes[1] = mask[entry.y * flood->grid + entry.x];
        else
            entry = draw_link(count ? LINK_PART : LINK_OBJECT, mask, flood->reached, flood->grid,
                              random);
        if (entry_link(entry) == LINK_END)
            return count;
        flood_take(flood, entries[count] = entry);
    }
    return most;
}

int flood_list(const uint16_t *masks, int objects, int grid, int most, Random *random, Arena *arena,
               Entry **entries)
{
    int *order = ARENA_NEW(arena, int, objects);
    NEED(order && (*entries = ARENA_NEW(arena, Entry, most)));
    random_order(random, order, objects);
    Flood flood = {grid};
    int count = 0;
    for (int i = 0; i < objects && count < most; i++)
        count += list_object(&flood, masks + (size_t)order[i] * grid * grid, most - count, random,
                             *entries + count);
    if (count < most)
        (*entries)[count++] = link_entry(LINK_END, 0, 0);
    return count;
}
