#include "lib/draw/grid.h"

#include "lib/draw/sheet.h"

#include <math.h>

static const double SHRINK_STEP = 0.99;

static bool show_if_present(GridStyle *style, const Record *record, const char *field)
{
    const Value *value = record_find(record, field);
    // A clip of one frame has an empty flow, and a picture may have no objects.
    if (!value || (value->type == VALUE_ARRAY && !value->array.count) ||
        style->count == MOST_PANELS)
        return false;
    style->fields[style->count++] = field;
    return true;
}

// A family's last term is its latest.
static void show_last_of(GridStyle *style, Arena *arena, const Record *record, const char *family)
{
    const char *last = NULL;
    for (const Item *item = record->fields.first; item; item = item->next)
        last = field_in_family(item->name, family) ? item->name : last;
    if (last && (last = arena_printf(arena, "%s", last))) // the name must outlast this part
        show_if_present(style, record, last);
}

// The first panel always shows the picture itself.
static void choose_results(GridStyle *style, Arena *arena, const Record *record)
{
    const char *arrows = record_find(record, "jenga.arrows") ? "jenga.arrows" : "plan.arrows";
    if (record_find(record, arrows)) { // even with no arrows, Jenga's panel has its masks
        style->fields[style->count++] = arrows;
        show_if_present(style, record, "futures");
        return;
    }
    bool tracks = show_if_present(style, record, "tracks");
    bool segments =
        show_if_present(style, record, "masks") || show_if_present(style, record, "segments");
    // Pokes and their flow are then only intermediate steps towards the segments.
    bool futures = !segments || record_find(record, "futures");
    if (futures)
        show_if_present(style, record, "pokes");
    if (!style->count && !show_if_present(style, record, "points"))
        style->fields[style->count++] = "frames";
    show_if_present(style, record, "flow");
    show_if_present(style, record, "depth");
    if (!tracks && !segments && !record_find(record, "futures")) // beside those, a by-product
        show_if_present(style, record, "motion");
    show_last_of(style, arena, record, "surprise");
    show_last_of(style, arena, record, "divergence");
    if (futures) {
        show_if_present(style, record, "futures.flow");
        show_if_present(style, record, "futures");
    }
}

static int row_count(const PanelGrid *grid)
{
    return grid->state.futures ? grid->state.futures : 1;
}

static int count_futures(PanelGrid *grid)
{
    for (int i = 0; i < grid->style.count; i++) {
        const Panel *panel = &grid->panels[i];
        if (panel->type->timing != TIMING_FUTURE)
            continue;
        if (grid->state.futures && grid->state.futures != panel->futures)
            return FAIL("field '%s' has %d futures, but another has %d", panel->field,
                        panel->futures, grid->state.futures);
        grid->state.futures = panel->futures;
    }
    return 0;
}

static int64_t span(int64_t panels, int side)
{
    return panels * (side + GAP) - GAP;
}

static void size_panels(PanelGrid *grid, int64_t columns, int64_t rows)
{
    const GridStyle *style = &grid->style;
    const int *shape = grid->state.frames->shape;
    double scale = style->scale ? style->scale : 1;
    bool fits = false;
    do {
        grid->width = (int)fmax(round(shape[2] * scale), 1);
        grid->height = (int)fmax(round(shape[1] * scale), 1);
        double width = span(columns, grid->width), height = span(rows, grid->height);
        fits = fmax(width, height) <= style->most_side && width * height <= style->most_pixels;
        scale *= SHRINK_STEP;
    } while (!fits && !style->scale && grid->width * grid->height > 1);
}

static int lay_out(PanelGrid *grid)
{
    int64_t columns = 0, rows = row_count(grid);
    for (int i = 0; i < grid->style.count; i++) {
        Panel *panel = &grid->panels[i];
        bool spread = grid->style.still && panel->type->timing == TIMING_FUTURE;
        panel->columns = spread ? (int)fmin(panel->length - 1, STRIP_FRAMES) : 1;
        columns += panel->columns;
    }
    size_panels(grid, columns, rows);
    grid->image =
        image_new(&grid->arena, span(columns, grid->width), span(rows, grid->height), RGB);
    NEED(grid->image.pixels);
    image_fill(grid->image, GAP_LEVEL);
    return 0;
}

// The field `start`, held to a range in which frames can be counted on from it.
static int64_t part_start(const Record *record)
{
    return (int64_t)fmin(fmax(record_int(record, "start", 0), 0), INT32_MAX);
}

int grid_open(PanelGrid *grid, const GridStyle *style, const Record *record)
{
    grid->style = *style;
    if (!style->count)
        choose_results(&grid->style, &grid->arena, record);
    for (int i = 0; i < grid->style.count; i++)
        TRY(panel_open(&grid->panels[i], &grid->arena, record, grid->style.fields[i]));
    grid->state = (DrawState){.max_flow = style->max_flow, .still = style->still};
    TRY(grid_load(grid, record));
    grid->first_part = true;
    TRY(count_futures(grid));
    return lay_out(grid);
}

int grid_load(PanelGrid *grid, const Record *record)
{
    DrawState *state = &grid->state;
    grid->first_part = false;
    NEED(state->frames = record_frames(record));
    state->start = part_start(record);
    for (int i = 0; i < grid->style.count; i++) {
        Panel *panel = &grid->panels[i];
        TRY(panel_load(panel, record));
        // All flow panels share a scale, so that they compare, and it never falls within a clip.
        if (panel->array && panel->type->is_flow && !grid->style.max_flow)
            state->max_flow = fmax(state->max_flow, colourmap_max_flow(panel->array));
    }
    return 0;
}

void grid_close(PanelGrid *grid)
{
    arena_free(&grid->arena);
    *grid = (PanelGrid){0};
}

static bool panel_moves(const Panel *panel)
{
    return panel->type->timing == TIMING_FRAMES || panel->type->timing == TIMING_TRACKS;
}

bool grid_moves(const PanelGrid *grid)
{
    for (int i = 0; i < grid->style.count; i++)
        if (panel_moves(&grid->panels[i]))
            return true;
    return false;
}

int grid_length(const PanelGrid *grid)
{
    int length = grid_moves(grid) ? grid->state.frames->shape[0] : grid->first_part;
    for (int i = 0; grid->first_part && i < grid->style.count; i++)
        if (grid->panels[i].type->timing == TIMING_FUTURE && grid->panels[i].length > length)
            length = grid->panels[i].length;
    return length;
}

static Image cell_at(const PanelGrid *grid, int column, int row)
{
    return image_window(grid->image, column * (grid->width + GAP), row * (grid->height + GAP),
                        grid->width, grid->height);
}

static int draw_column(PanelGrid *grid, Panel *panel, int column, int frame)
{
    DrawState state = grid->state;
    state.frame = frame;
    bool rows_differ = panel->type->timing == TIMING_POKE || panel->type->timing == TIMING_FUTURE;
    for (; state.future < row_count(grid); state.future++)
        if (rows_differ || !state.future)
            TRY(panel->type->draw(panel, &state, cell_at(grid, column, state.future)));
        else
            image_copy(cell_at(grid, column, state.future), cell_at(grid, column, 0));
    return 0;
}

static int draw_panel(PanelGrid *grid, Panel *panel, int column, int frame)
{
    bool still = grid->style.still;
    PanelTiming timing = panel->type->timing;
    bool follows = still ? timing == TIMING_TRACKS : panel_moves(panel);
    if (!panel->array || frame >= panel->length || !(grid->first_part || follows))
        return 0;
    if (still && timing == TIMING_TRACKS)
        frame = panel->length - 1;
    else if (still && timing == TIMING_FUTURE)
        frame = 1;
    // Several columns run evenly from a future's first frame to its last.
    double step = panel->columns > 1 ? (panel->length - 2.0) / (panel->columns - 1) : 0;
    for (int i = 0; i < panel->columns; i++)
        TRY(draw_column(grid, panel, column + i, frame + (int)round(i * step)));
    return 0;
}

int grid_draw(PanelGrid *grid, int frame)
{
    int column = 0;
    for (int i = 0; i < grid->style.count; i++) {
        Panel *panel = &grid->panels[i];
        TRY(draw_panel(grid, panel, column, frame));
        column += panel->columns;
    }
    return 0;
}
