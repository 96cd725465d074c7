#include "lib/import/attach.h"
#include "tools/common/tool.h"

static Texts fields;
static AttachSettings settings;
static const char *clock_text;
static Arena arena;
static Attachment **attachments; // one for each of `fields`

static const Option OPTIONS[] = {
    {"field", OPTION_TEXTS, &fields, "NAME=FILE", NULL,
     "add FILE as the field NAME; FILE may hold {key}, {n}, {source}, {dir}, {name}, {stem} and "
     "{frame}"},
    {"depth-scale", OPTION_FLOAT, &settings.depth_scale, "N", "1000",
     "units in a metre, for depth stored as whole numbers", 1e-6, 1e9},
    {"source-pixels", OPTION_FLAG, &settings.source_pixels,
     .help = "files are for the picture as it was before psi-decode --size"},
    {"clock", OPTION_TEXT, (void *)&clock_text, "SECONDS|first|none", NULL,
     "a table's time at the source's first frame; none takes a row for each frame"},
    {"combine", OPTION_CHOICE, &settings.combine, "first|mean|sum", "first",
     "what a frame gets of the actions from its own time to the next frame's"},
    {"columns", OPTION_TEXT, (void *)&settings.columns, "NAME[,NAME...]", NULL,
     "the columns of actions, or of a field of your own, to take, in this order"},
    {"shared", OPTION_FLAG, &settings.shared,
     .help = "let a name with {name}, {stem} or {frame} give several videos the same file"},
    {0},
};

static int check(Run *run)
{
    (void)run;
    if (!fields.count)
        return FAIL("give at least one --field NAME=FILE");
    if (clock_text && clock_parse(&settings.clock, clock_text) < 0)
        return FAIL_IN("--clock");
    NEED(attachments = ARENA_NEW(&arena, Attachment *, fields.count));
    for (size_t i = 0; i < fields.count; i++)
        if (!(attachments[i] = attachment_new(fields.items[i], &settings)))
            return FAIL_IN("--field");
    return 0;
}

static int each(Run *run, Record *record)
{
    (void)run;
    return attachments_apply(attachments, fields.count, record);
}

static int end(Run *run)
{
    (void)run;
    for (size_t i = 0; i < fields.count; i++) {
        int missed = attachment_report(attachments[i]);
        TRY(missed);
        if (missed)
            tool_warn("%s", error_text());
    }
    return 0;
}

static void release(void)
{
    for (size_t i = 0; attachments && i < fields.count; i++)
        attachment_free(attachments[i]);
    arena_free(&arena);
}

static const Tool TOOL = {
    .name = "psi-attach",
    .summary = "Joins outside files to records, as any field.",
    .kind = TOOL_FILTER,
    .options = OPTIONS,
    .check = check,
    .each = each,
    .end = end,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
