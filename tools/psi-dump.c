#include "lib/record/dump/arrays.h"
#include "lib/record/dump/export.h"
#include "tools/common/tool.h"

#include <string.h>

static bool json, csv, coco, tapvid;
static Texts npy, fields;

static Output output;
static ArrayWriter *arrays;
static CocoWriter coco_writer;
static int64_t parts;
static Arena arena;
static bool *had; // for dump_find: one for each --field

static const Option OPTIONS[] = {
    {"json", OPTION_FLAG, &json, .help = "write one line of JSON for each record"},
    {"csv", OPTION_FLAG, &csv, .help = "write the tracks as a table"},
    {"tapvid", OPTION_FLAG, &tapvid,
     .help = "write the tracks as TAP-Vid's arrays, to -o NAME.npz"},
    {"coco", OPTION_FLAG, &coco, .help = "write the masks as one file of COCO's JSON"},
    {"npy", OPTION_TEXTS, &npy, "FIELD", NULL,
     "write this field of each clip as a NumPy array; repeatable with -o NAME.npz"},
    {"field", OPTION_TEXTS, &fields, "NAME", NULL,
     "give every value of this field, however large it is; repeatable"},
    {0},
};

static bool output_ends_in(const Run *run, const char *extension)
{
    const char *dot = run->output_path ? strrchr(run->output_path, '.') : NULL;
    return dot && !strcasecmp(dot, extension);
}

static int check(Run *run)
{
    if ((csv || coco || tapvid) && csv + coco + tapvid + json + npy.count + fields.count > 1)
        return FAIL("--csv, --tapvid and --coco go with no other form, and no --field");
    if (tapvid)
        return output_ends_in(run, ".npz") ? 0 : FAIL("--tapvid needs -o NAME.npz");
    if (npy.count && (json || fields.count))
        return FAIL("--npy goes with neither --json nor --field");
    if (npy.count > 1 && !output_ends_in(run, ".npz"))
        return FAIL("several --npy need -o NAME.npz");
    if (!npy.count && (output_ends_in(run, ".npy") || output_ends_in(run, ".npz")))
        return FAIL("-o %s needs --npy FIELD", run->output_path);
    return 0;
}

static int begin(Run *run)
{
    NEED(had = ARENA_NEW(&arena, bool, fields.count + 1));
    FieldNames names = tapvid ? TAPVID_FIELDS : (FieldNames){npy.items, npy.count};
    TRY(output_open(&output, run->output_path, names.count > 0));
    if (names.count)
        NEED(arrays = array_writer_open(&output, names, output_ends_in(run, ".npz")));
    return 0;
}

static int each(Run *run, Record *record)
{
    (void)run;
    if (tapvid)
        TRY(tapvid_restate(record));
    if (arrays)
        return array_writer_add(arrays, record);
    if (csv)
        return tracks_write_csv(&output, record, !parts++);
    if (coco)
        return coco_add(&coco_writer, &output, record);
    const Value *value = NULL;
    for (size_t i = 0; i < fields.count; i++)
        TRY(dump_find(record, fields.items[i], &had[i], &value));
    return (json ? dump_json : dump_text)(&output, record,
                                          (FieldNames){fields.items, fields.count});
}

static int end(Run *run)
{
    (void)run;
    if (arrays)
        TRY(array_writer_finish(arrays));
    if (coco)
        TRY(coco_finish(&coco_writer, &output));
    return output_commit(&output);
}

static void release(void)
{
    array_writer_close(&arrays);
    coco_close(&coco_writer);
    output_discard(&output);
    arena_free(&arena);
}

static const Tool TOOL = {
    .name = "psi-dump",
    .summary = "Write records as text, JSON Lines, NumPy arrays, CSV or COCO JSON.",
    .kind = TOOL_SINK,
    .options = OPTIONS,
    .check = check,
    .begin = begin,
    .each = each,
    .end = end,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
