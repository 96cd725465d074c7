#include "lib/cli/tool.h"
#include "lib/import/attach.h"
#include "lib/media/samples.h"

static Texts fields;
static double depth_scale;
static Arena arena;
static Attachment **attachments; // one for each of `fields`

static const Option OPTIONS[] = {
    {"field", OPTION_TEXTS, &fields, "NAME=FILE", NULL,
     "add FILE as the field NAME; FILE may hold {key}, {source}, {dir}, {name}, {stem} and "
     "{frame}"},
    {"depth-scale", OPTION_FLOAT, &depth_scale, "N", "1000",
     "units in a metre, for depth stored as whole numbers", 1e-6, 1e9},
    {0},
};

static int check(Run *run)
{
    (void)run;
    if (!fields.count)
        return FAIL("give at least one --field NAME=FILE");
    NEED(attachments = ARENA_NEW(&arena, Attachment *, fields.count));
    for (size_t i = 0; i < fields.count; i++)
        if (!(attachments[i] = attachment_new(fields.items[i], depth_scale, samples_read)))
            return FAIL_IN("--field");
    return 0;
}

static int each(Run *run, Record *record)
{
    (void)run;
    for (size_t i = 0; i < fields.count; i++)
        TRY(attachment_apply(attachments[i], record));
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
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
