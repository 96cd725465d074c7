#include "lib/draw/config.h"

#include "lib/draw/name.h"

#include <string.h>

// H.264's level 5.1, the most that common players decode.
enum { VIDEO_SIDE = 4096, VIDEO_PIXELS = 4096 * 2304 };

typedef struct {
    const char *extension;
    RenderKind kind;
    Coding coding;
    const Exporter *export;
} FileFormat;

// In the order of RENDER_FORMATS, and then other spellings.
static const FileFormat FORMATS[] = {
    {".png", RENDER_STILL, CODING_PNG},
    {".jpeg", RENDER_STILL, CODING_JPEG},
    {".mp4", RENDER_VIDEO, CODING_MP4},
    {".gif", RENDER_VIDEO, CODING_GIF},
    {".flo", RENDER_EXPORT, .export = &EXPORT_FLO},
    {".pfm", RENDER_EXPORT, .export = &EXPORT_PFM},
    {".png", RENDER_EXPORT, .export = &EXPORT_MASK},
    {".jpg", RENDER_STILL, CODING_JPEG},
};

static const FileFormat *find_format(const RenderOptions *options)
{
    if (options->format)
        return &FORMATS[options->format - 1];
    if (!options->path || !strcmp(options->path, "-"))
        return &FORMATS[0];
    const char *extension = strrchr(options->path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(FORMATS); i++)
        if (!strcasecmp(extension, FORMATS[i].extension))
            return &FORMATS[i];
    error_set("'%s' does not end in .png, .jpg, .mp4, .gif, .flo or .pfm, and no --format is given",
              options->path);
    return NULL;
}

static int split_fields(RenderConfig *config, const char *show)
{
    char *rest = arena_printf(&config->arena, "%s", show);
    NEED(rest);
    while (rest) {
        const char *field = strsep(&rest, ",");
        if (!*field)
            return FAIL("--show: '%s' is not of the form FIELD[,FIELD...]", show);
        if (config->style.count == MOST_PANELS)
            return FAIL("--show takes at most %d fields", MOST_PANELS);
        config->style.fields[config->style.count++] = field;
    }
    return 0;
}

static int check_config(const RenderConfig *config)
{
    if (config->kind == RENDER_VIDEO && name_has_frame(config->path))
        return FAIL("{frame} names pictures, not videos");
    if (config->kind != RENDER_VIDEO && config->rate)
        return FAIL("--rate is for MP4 and GIF");
    if (config->export && (config->style.count > 1 || config->style.scale))
        return FAIL("this format holds one field at its own size");
    return 0;
}

int render_configure(RenderConfig *config, const RenderOptions *options)
{
    const FileFormat *format = find_format(options);
    NEED(format);
    *config = (RenderConfig){.path = options->path,
                             .kind = format->kind,
                             .coding = format->coding,
                             .export = format->export,
                             .rate = options->rate};
    if (config->kind == RENDER_STILL && name_has_frame(config->path))
        config->kind = RENDER_FRAMES;
    bool video = config->kind == RENDER_VIDEO;
    config->style = (GridStyle){.scale = options->scale,
                                .max_flow = options->max_flow,
                                .most_side = video ? VIDEO_SIDE : LIMIT_SIDE,
                                .most_pixels = video ? VIDEO_PIXELS : MOST_PIXELS,
                                .still = config->kind == RENDER_STILL};
    if (options->show)
        TRY(split_fields(config, options->show));
    return check_config(config);
}
