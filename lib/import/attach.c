#include "lib/import/attach.h"

#include "lib/import/pattern.h"
#include "lib/import/rescale.h"
#include "lib/media/samples.h"
#include "lib/record/columns.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name; // of its entry in the registry
    int (*read)(FieldInput *input);
    FitFunction *fit;
} Importer;

static const Importer IMPORTERS[] = {
    {"flow", read_flow, fit_flow},
    {"tracks", read_tracks, fit_tracks},
    {"visible", read_visible, fit_tracks},
    {"camera", read_camera, fit_camera},
    {"actions", read_actions, fit_actions},
    {"depth", read_depth, fit_plane},
    {"motion", read_motion, fit_plane},
    {"segments", read_segments, fit_segments},
    {"points", read_points, fit_points},
    {"pokes", read_pokes, fit_points},
    {"intrinsics", read_intrinsics, fit_floats},
};
static const Importer OTHER = {"", read_any, fit_any};

struct Attachment {
    Arena arena;
    const char *name, *pattern;
    int uses; // the pattern's
    const Importer *importer;
    const AttachSettings *settings;
    Rescaling rescaling;
    PathClaims claims;
    int64_t records, incomplete, missed; // those with unknown frames, and of them with no field

    PatternValues clip; // the current one, at its first frame
    double first_time;
    Arena source_arena; // for the clip's `source`, and the context's `pictures`
    ReadContext context;

    // A source's clips often share a file, so it is kept, with what was read from it.
    const char *path;
    DataFile file;
    FieldInput input; // has no file if it must be read again
};

static const Importer *find_importer(const FieldInfo *info)
{
    for (size_t i = 0; i < COUNT_OF(IMPORTERS); i++)
        if (!strcmp(info->name, IMPORTERS[i].name))
            return &IMPORTERS[i];
    return &OTHER;
}

static int parse_request(Attachment *attachment, const char *request)
{
    const AttachSettings *settings = attachment->settings;
    int length = (int)strcspn(request, "=");
    if (length == 0 || !request[length] || !request[length + 1])
        return FAIL("'%s' is not of the form NAME=FILE", request);
    const char *name = attachment->name = arena_printf(&attachment->arena, "%.*s", length, request);
    NEED(name);
    const FieldInfo *info = field_info(name);
    if ((info->structural && !strcmp(info->name, name)) || !strcmp(name, "psi"))
        return FAIL("'%s' belongs to the clip and cannot be attached", name);
    const Importer *importer = find_importer(info);
    if (importer == &OTHER && settings->columns) // it is then a vector, under any name
        importer = find_importer(field_info("actions"));
    attachment->importer = importer;
    attachment->rescaling =
        (Rescaling){field_info(importer->name), importer->fit, settings->source_pixels};
    attachment->context = (ReadContext){settings->depth_scale, .arena = &attachment->arena};
    if (settings->columns && importer->read == read_actions)
        TRY(context_choose_columns(&attachment->context, settings->columns));
    attachment->clip.clip = -1;
    attachment->pattern = request + length + 1;
    return attachment->uses = pattern_uses(attachment->pattern, false);
}

Attachment *attachment_new(const char *request, const AttachSettings *settings)
{
    Attachment *attachment = allocate_zeroed(sizeof *attachment);
    if (!attachment)
        return NULL;
    attachment->settings = settings;
    if (parse_request(attachment, request) >= 0)
        return attachment;
    attachment_free(attachment);
    return NULL;
}

static void forget_input(Attachment *attachment)
{
    arena_free(&attachment->input.arena);
    attachment->input = (FieldInput){0};
}

// Depth that was recorded beside a video has to keep step with it.
static int seek_video(Attachment *attachment, const AttachTarget *target)
{
    DataFile *file = &attachment->file;
    if (field_has_time(attachment->rescaling.info))
        return FAIL("'%s' cannot be read from a video", attachment->name);
    TRY(samples_seek(file, target->rows[0]));
    attachment->input.of_one_frame = true;
    if (!attachment->context.by_time || !target->times || !target_has_real_times(target))
        return 0;
    double time = target->times[0] - target->first_time;
    if (fabs(file->time - time) > target_frame_step(target) / 2)
        return FAIL("its frame %" PRId64 " is at %g s, but the clip's is at %g s; --clock none "
                    "matches them by number",
                    target->rows[0], file->time, time);
    return 0;
}

static int read_file(Attachment *attachment, const char *path, const AttachTarget *target)
{
    FieldInput *input = &attachment->input;
    if (!attachment->path || strcmp(attachment->path, path) != 0) {
        forget_input(attachment);
        attachment->path = NULL;
        TRY(file_open(&attachment->file, path, attachment->name));
        NEED(attachment->path = arena_printf(&attachment->file.arena, "%s", path));
    }
    if (input->file && (!input->of_one_frame || attachment->context.frame == target->rows[0]))
        return 0;
    forget_input(attachment);
    *input = (FieldInput){&attachment->file, &attachment->context};
    attachment->context.frame = target->rows[0];
    if (attachment->file.is_video)
        TRY(seek_video(attachment, target));
    return attachment->importer->read(input);
}

// Makes `input` that of the file for one of the source's frames.
static int load(Attachment *attachment, int64_t frame, const AttachTarget *target)
{
    SCRATCH(scratch);
    PatternValues values = attachment->clip;
    values.frame = frame;
    const char *path = pattern_expand(&scratch, attachment->pattern, values);
    NEED(path);
    return read_file(attachment, path, target) < 0 ? FAIL_IN("%s", path) : 0;
}

// Moves the last of the masks to a field of its own.
static int split_unlabelled(const AttachTarget *target)
{
    Record *record = target->record;
    const char *name = field_sibling(&record->arena, target->name, "unlabelled.segments");
    NEED(name);
    Array *masks = &record_find(record, target->name)->array;
    size_t pixels = masks->count / masks->shape[0]--;
    masks->count -= pixels;
    void *last = record_add_array(record, name, U8, SHAPE(1, masks->shape[1], masks->shape[2]));
    NEED(last);
    memcpy(last, (uint8_t *)masks->data + masks->count, pixels);
    return 0;
}

static int fit_input(Attachment *attachment, const AttachTarget *target)
{
    const FieldInput *input = &attachment->input;
    bool log = attachment->importer == &OTHER && input->timeline.times;
    int status =
        log ? fit_actions(input, target) : rescale_fit(&attachment->rescaling, input, target);
    if (status < 0)
        return FAIL_IN("%s", attachment->path);
    file_release_pages(&attachment->file);
    return input->has_unlabelled ? split_unlabelled(target) : status;
}

// Makes `piece` a row of the target's field. A step's piece has that axis already.
static int stack_row(const AttachTarget *target, const Array *piece, bool step, int row)
{
    int shape[LIMIT_RANK + 1] = {target->frames - step}, rank = piece->rank + !step;
    memcpy(shape + 1, piece->shape + step, (rank - 1) * sizeof *shape);
    if (row == 0)
        NEED(record_add_array(target->record, target->name, piece->dtype, rank, shape));
    const Array *stack = record_array(target->record, target->name, piece->dtype, rank, shape);
    if (!stack)
        return FAIL("it holds %s, unlike the files before it", array_label(piece).text);
    memcpy((char *)stack->data + row * array_bytes(piece), piece->data, array_bytes(piece));
    return 0;
}

// Fits each frame's file as if to a clip of its own, and stacks the results.
static int attach_each_frame(Attachment *attachment, const AttachTarget *target)
{
    static const int64_t OWN_ROWS[] = {0, 1};
    bool step = attachment->importer->fit == fit_flow;
    for (int row = 0; row < target->frames - step; row++) {
        SCOPED(record_clear) Record piece = EMPTY_RECORD;
        AttachTarget own = {&piece,   target->name, target->width, target->height,
                            1 + step, OWN_ROWS,     true};
        TRY(load(attachment, pattern_frame(target->record, row), &own));
        const Array *array = &attachment->input.array;
        if (step) {
            TRY(fit_input(attachment, &own));
            array = &piece.fields.first->value.array;
        }
        if (stack_row(target, array, step, row) < 0)
            return FAIL_IN("%s", attachment->path);
    }
    return 0;
}

static int keep_pictures(void *context, const Source *source)
{
    Attachment *attachment = context;
    if (strcmp(source->name, attachment->clip.source) != 0)
        return 1;
    char **files = ARENA_NEW(&attachment->source_arena, char *, source->file_count);
    NEED(files);
    for (int i = 0; i < source->file_count; i++)
        NEED(files[i] = arena_printf(&attachment->source_arena, "%s", source->files[i]));
    attachment->context.pictures = (Source){attachment->clip.source, files, source->file_count};
    return 1;
}

static int ignore_folder(void *context)
{
    (void)context;
    return 1;
}

// A pattern that has only a source's name, or only frames, may hide that two sources differ.
static int claim_file(Attachment *attachment)
{
    if (attachment->settings->shared || attachment->uses & (PATTERN_CLIP | PATTERN_SOURCE) ||
        !(attachment->uses & (PATTERN_NAME | PATTERN_FRAME)))
        return 0;
    const char *source = attachment->clip.source;
    PathClaim *claim = pattern_claim(&attachment->claims, attachment->pattern, attachment->clip);
    NEED(claim);
    if (!claim->owner)
        NEED(claim->owner = arena_printf(&attachment->claims.arena, "%s", source));
    if (strcmp(claim->owner, source) != 0)
        return FAIL("%s would serve both %s and %s; put {dir} or {source} in the name, or give "
                    "--shared",
                    claim->path, claim->owner, source);
    return 0;
}

static int begin_source(Attachment *attachment, const char *name)
{
    bool had_pictures = attachment->context.pictures.file_count;
    attachment->context.pictures = (Source){0};
    arena_free(&attachment->source_arena);
    char *source = arena_printf(&attachment->source_arena, "%s", name);
    NEED(attachment->clip.source = source);
    if (path_is_folder(source))
        TRY(sources_walk(source, &(SourceVisitor){keep_pictures, ignore_folder, attachment}));
    if (had_pictures || attachment->context.pictures.file_count)
        forget_input(attachment); // its rows may name the pictures
    return claim_file(attachment);
}

static int follow_clip(Attachment *attachment, const Record *record, const double *times)
{
    PatternValues *clip = &attachment->clip;
    clip->key = record_key(record);
    if (!record_continues_clip(record)) {
        clip->clip++;
        clip->frame = pattern_frame(record, 0);
        attachment->first_time = times ? times[0] : 0;
    }
    attachment->context.by_time = times && attachment->settings->clock.kind != CLOCK_NONE;
    const char *source = record_text(record, "source", clip->key);
    return clip->source && !strcmp(clip->source, source) ? 0 : begin_source(attachment, source);
}

// Numbers the frames as the file does: within the clip if it is the clip's own, else in the source.
static int number_frames(const Attachment *attachment, bool own_file, AttachTarget *target)
{
    Record *record = target->record;
    int64_t *rows = ARENA_NEW(&record->arena, int64_t, target->frames);
    NEED(target->rows = rows);
    if (record_find(record, "indices"))
        NEED(record_array(record, "indices", I64, SHAPE(target->frames)));
    uint64_t start = record_int(record, "start", 0), last = target->frames - 1;
    for (int i = 0; i < target->frames; i++)
        rows[i] = own_file ? (int64_t)(start + i) : pattern_frame(record, i);
    bool whole_source = !strcmp(attachment->clip.key, attachment->clip.source) && last > 0 &&
                        rows[last] - start == last;
    target->ends_file = record_ends_clip(record) && (own_file || whole_source);
    target->fills_file = own_file || (whole_source && !target->pictures.file_count);
    target->first_time = own_file ? attachment->first_time : 0;
    return 0;
}

static int make_target(Attachment *attachment, Record *record, AttachTarget *target)
{
    const AttachSettings *settings = attachment->settings;
    const Array *frames = record_frames(record);
    NEED(frames);
    const Array *times = record_array(record, "times", F64, SHAPE(frames->shape[0]));
    NEED(times || (settings->clock.kind <= CLOCK_NONE && !record_find(record, "times")));
    *target = (AttachTarget){record,
                             attachment->name,
                             frames->shape[2],
                             frames->shape[1],
                             frames->shape[0],
                             .times = times ? times->data : NULL,
                             .clock = settings->clock,
                             .combine = settings->combine};
    TRY(follow_clip(attachment, record, target->times));
    target->pictures = attachment->context.pictures;
    return rescale_find_source(&attachment->rescaling, record);
}

static int attach_field(Attachment *attachment, Record *record)
{
    AttachTarget target;
    TRY(make_target(attachment, record, &target));
    const Importer *importer = attachment->importer;
    bool by_frame = attachment->uses & PATTERN_FRAME, by_clip = attachment->uses & PATTERN_CLIP;
    if (by_frame && importer->fit == fit_flow) {
        TRY(number_frames(attachment, by_clip, &target));
        TRY(target_check_steps(&target));
    }
    if (by_frame && (importer->fit == fit_flow || importer == &OTHER)) {
        attachment->context.by_time = false;
        return attach_each_frame(attachment, &target);
    }
    bool later_part = record_continues_clip(record);
    if (later_part && !field_has_time(attachment->rescaling.info) &&
        !attachment->input.timeline.times)
        return 0;
    TRY(number_frames(attachment, by_frame || by_clip, &target));
    TRY(load(attachment, attachment->clip.frame, &target));
    const Array *array = &attachment->input.array;
    if (!by_frame || importer->fit != fit_camera || array->rank != 3 || array->shape[0] != 1)
        return fit_input(attachment, &target);
    TRY(attach_each_frame(attachment, &target)); // ScanNet keeps each pose in a file of its own
    return fit_own_poses(&target);
}

static int name_columns(const Attachment *attachment, Record *record)
{
    const TableRow *columns = &attachment->context.columns;
    const char *names = "";
    for (int i = 0; attachment->input.table.named && i < columns->count; i++)
        NEED(names =
                 arena_printf(&record->arena, "%s%s%s", names, i ? "," : "", columns->cells[i]));
    return columns_set(record, attachment->name,
                       record_find(record, attachment->name) ? names : "");
}

// Stale fields all go first, or new tracks would take with them the `visible` that came just
// before.
int attachments_apply(Attachment *const *attachments, size_t count, Record *record)
{
    for (size_t i = 0; i < count; i++)
        TRY(record_drop_stale(record, attachments[i]->name));
    for (size_t i = 0; i < count; i++) {
        int incomplete = attach_field(attachments[i], record);
        TRY(incomplete);
        TRY(name_columns(attachments[i], record));
        attachments[i]->records++;
        attachments[i]->incomplete += incomplete;
        attachments[i]->missed += incomplete && !record_find(record, attachments[i]->name);
    }
    return 0;
}

int attachment_report(const Attachment *attachment)
{
    if (!attachment->incomplete)
        return 0;
    error_set("%" PRId64 " of %" PRId64 " records have no %s '%s': the rows are lost or do not "
              "cover their times; --clock says when the video begins",
              attachment->incomplete, attachment->records,
              attachment->missed == attachment->incomplete ? "field" : "complete",
              attachment->name);
    return attachment->missed < attachment->records ? 1 : -1;
}

void attachment_free(Attachment *attachment)
{
    if (!attachment)
        return;
    forget_input(attachment);
    file_close(&attachment->file);
    pattern_free_claims(&attachment->claims);
    arena_free(&attachment->source_arena);
    arena_free(&attachment->arena);
    free(attachment);
}
