// Lists: objects as sequences, with as many tokens as each needs.
//
// A mask is a code for each patch: how much of each quarter it covers, in four octal digits. An
// object is listed as a flood from one seed, which spreads to a patch wherever the mask reaches the
// quarters beside it. Every pointer so follows from the codes before it, and stands on the patch
// that it asks about, which keeps the question as local as those about grids.
// psi-model(5) states the codes.
#pragma once

#include "lib/base/arena.h"
#include "lib/base/random.h"
#include "lib/model/config.h"

#include <stdint.h>

enum {
    QUARTERS = 4,   // of a patch, along rows; each is a cell of a grid twice as fine
    FULL_COVER = 7, // of a quarter
    MOST_OBJECTS = 512,
    FLOOD_PATCHES = LIST_MOST_GRID * LIST_MOST_GRID,
};

// The code of a patch whose quarters are covered so much, from 0 to FULL_COVER, and back.
int cover_code(const int *covers);
int cover_of(int code, int quarter);

// An entry is a link, which says where a flood starts or that the list ends, or a flood's patch.
// A link's codes are its role and its seed. A patch's are a tag, which is never predicted, and its
// cover.
typedef struct {
    int16_t x, y;
    uint16_t codes[LIST_CODES];
} Entry;

typedef enum { LINK_END, LINK_OBJECT, LINK_PART, NO_LINK } Link;

// The seed is a cell.
Entry link_entry(Link link, int x, int y);
// What a link's first code says, whichever code it is.
Link link_drawn(int code);
// NO_LINK for a patch.
Link entry_link(Entry entry);

// Where a list stands. Set `grid` in a zeroed one.
typedef struct {
    int grid;
    int objects;                 // begun so far
    int seed_quarter;            // of the next patch if a link named it, and otherwise -1
    bool reached[FLOOD_PATCHES]; // by the current object
    int16_t queue[FLOOD_PATCHES];
    int taken, queued;
} Flood;

// Writes the next entry's place, and its tag if it has one. False for a link.
bool flood_next(const Flood *flood, Entry *entry);
// Moves on past that entry, once it has its codes.
void flood_take(Flood *flood, Entry entry);

// Lists masks [objects][grid][grid] in a random order, each from a random seed, leaving out those
// that are empty. The list is cut short at `most` entries. Returns how many there are.
MUST_CHECK int flood_list(const uint16_t *masks, int objects, int grid, int most, Random *random,
                          Arena *arena, Entry **entries);
