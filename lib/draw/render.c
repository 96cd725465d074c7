#include "lib/draw/render.h"

#include "kernels/pool.h"

#include <stdlib.h>
#include <string.h>

static const double SLIDE_SECONDS = 0.5;    // for single pictures, and futures of one frame
static const double ROLLOUT_SECONDS = 0.2;  // for longer futures: the starter's step
static const double UNTIMED_SECONDS = 0.04; // for a clip that has no times
static const double LEAST_SECONDS = 1e-4, MOST_SECONDS = 3600;

static bool one_file(const Render *render)
{
    return !name_has_placeholder(render->config.path);
}

static EncoderFrame encoder_frame(Image image, double seconds)
{
    return (EncoderFrame){image.pixels, image.width, image.height, .seconds = seconds};
}

static int write_picture(Render *render, Image image, int64_t frame)
{
    NEED(image.pixels);
    EncoderFrame picture = encoder_frame(image, 0);
    TRY(namer_open(&render->namer, frame, &render->output));
    TRY(encode_picture(&render->output, render->config.coding, &picture));
    return output_commit(&render->output);
}

static int open_video(Render *render, Image first)
{
    EncoderFrame picture = encoder_frame(first, render->seconds);
    render->video_frame = image_new(&render->video_arena, first.width, first.height, RGB);
    NEED(render->video_frame.pixels);
    TRY(namer_open(&render->namer, 0, &render->output));
    render->encoder =
        encoder_open(&render->output, render->config.coding, &picture, pool_threads());
    return render->encoder ? 0 : -1;
}

static int write_video_frame(Render *render, Image image)
{
    if (!render->encoder)
        TRY(open_video(render, image));
    if (image.width != render->video_frame.width || image.height != render->video_frame.height) {
        TRY(image_letterbox(render->video_frame, image));
        image = render->video_frame;
    }
    EncoderFrame picture = encoder_frame(image, render->seconds);
    return encoder_put(render->encoder, &picture);
}

static int finish_video(Render *render)
{
    TRY(encoder_finish(render->encoder));
    encoder_close(&render->encoder);
    arena_free(&render->video_arena);
    return output_commit(&render->output);
}

static int write_waiting_frame(Render *render)
{
    if (!render->waiting)
        return 0;
    render->waiting = false;
    if (render->config.kind == RENDER_VIDEO)
        return write_video_frame(render, render->grid.image);
    if (render->config.kind == RENDER_FRAMES)
        return write_picture(render, render->grid.image, render->frame);
    return sheet_sample(&render->strip, render->grid.image);
}

static int finish_still(Render *render)
{
    SCRATCH(scratch);
    Image image = render->strip.count ? sheet_join(&render->strip, &scratch) : render->grid.image;
    NEED(image.pixels);
    return one_file(render) ? sheet_add(&render->sheet, image) : write_picture(render, image, 0);
}

// A clip whose last part never came, as when its file went bad, ends where the next one begins.
static int finish_clip(Render *render)
{
    if (!render->key)
        return 0;
    free(render->key);
    render->key = NULL;
    TRY(write_waiting_frame(render));
    if (render->config.kind == RENDER_STILL)
        TRY(finish_still(render));
    if (render->config.kind == RENDER_VIDEO && !one_file(render))
        TRY(finish_video(render));
    grid_close(&render->grid);
    return 0;
}

// A frame with no usable time after it lasts as long as the one before.
static void time_frame(Render *render, const Record *record, int frame)
{
    const Value *times = record_find(record, "times");
    if (render->config.rate) {
        render->seconds = 1 / render->config.rate;
    } else if (grid_moves(&render->grid) && times && times->type == VALUE_ARRAY &&
               (size_t)frame + 1 < times->array.count) {
        double seconds = array_at(&times->array, frame + 1) - array_at(&times->array, frame);
        if (seconds >= LEAST_SECONDS && seconds <= MOST_SECONDS)
            render->seconds = seconds;
    }
}

static int draw_part(Render *render, const Record *record)
{
    PanelGrid *grid = &render->grid;
    if (grid->style.still)
        return grid_draw(grid, 0);
    for (int frame = 0; frame < grid_length(grid); frame++) {
        if (frame)
            TRY(write_waiting_frame(render));
        TRY(grid_draw(grid, frame));
        time_frame(render, record, frame);
        render->frame = pattern_frame(record, frame);
        render->waiting = true;
    }
    return 0;
}

static int open_grid(Render *render, const Record *record)
{
    PanelGrid *grid = &render->grid;
    TRY(grid_open(grid, &render->config.style, record));
    // With nothing but frames to show, a still picture is a strip of them.
    if (grid->style.count == 1 && !strcmp(grid->style.fields[0], "frames"))
        grid->style.still = false;
    bool animated = grid_moves(grid) && grid->state.frames->shape[0] > 1;
    render->seconds = animated                ? UNTIMED_SECONDS
                      : grid_length(grid) > 2 ? ROLLOUT_SECONDS
                                              : SLIDE_SECONDS;
    return 0;
}

static int export_part(Render *render, const Record *record, bool first_part)
{
    const Exporter *export = render->config.export;
    bool preferred = export->preferred && record_find(record, export->preferred);
    const char *field = render->config.style.count ? render->config.style.fields[0]
                        : preferred                ? export->preferred
                                                   : export->field;
    if (!first_part && !record_find(record, field))
        return 0;
    int count = render->config.export->count(record, field);
    TRY(count);
    if ((count > 1 || !first_part) && !name_has_frame(render->config.path))
        return FAIL("field '%s' makes several files; put {frame} in the output's name", field);
    if (render->output.file)
        return FAIL("this format holds one record; put {n} or {key} in the output's name");
    for (int i = 0; i < count; i++) {
        TRY(namer_open(&render->namer, pattern_frame(record, i), &render->output));
        TRY(render->config.export->write(&render->output, &record_find(record, field)->array, i));
        if (!one_file(render))
            TRY(output_commit(&render->output));
    }
    return 0;
}

static int begin_clip(Render *render, const Record *record)
{
    TRY(finish_clip(render));
    render->namer.pattern = render->config.path;
    TRY(namer_next_clip(&render->namer, record));
    render->key = strdup(record_key(record));
    return render->key ? 0 : FAIL("out of memory");
}

int render_record(Render *render, const Record *record)
{
    bool first_part = !render->key || !record_continues_clip(record) ||
                      strcmp(render->key, record_key(record)) != 0;
    if (first_part)
        TRY(begin_clip(render, record));
    if (render->config.export) {
        TRY(export_part(render, record, first_part));
    } else {
        TRY(first_part ? open_grid(render, record) : grid_load(&render->grid, record));
        TRY(draw_part(render, record));
    }
    return record_ends_clip(record) ? finish_clip(render) : 0;
}

int render_finish(Render *render)
{
    TRY(finish_clip(render));
    if (!one_file(render))
        return 0;
    if (!render->namer.clips)
        return FAIL("the stream has no records to draw");
    if (render->config.export)
        return output_commit(&render->output);
    if (render->encoder)
        return finish_video(render);
    SCRATCH(scratch);
    return write_picture(render, sheet_join(&render->sheet, &scratch), 0);
}

void render_free(Render *render)
{
    encoder_close(&render->encoder);
    output_discard(&render->output);
    arena_free(&render->video_arena);
    sheet_clear(&render->sheet);
    sheet_clear(&render->strip);
    grid_close(&render->grid);
    free(render->key);
    namer_free(&render->namer);
    arena_free(&render->config.arena);
}
