#include "lib/record/dump/dump.h"
#include "lib/record/dump/export.h"

#include <inttypes.h>
#include <string.h>

// A spreadsheet would take a cell that begins with one of these as a formula.
static const char ACTIVE[] = "=+-@";

static void print_key(FILE *file, const char *key)
{
    fputc('"', file);
    if (*key && strchr(ACTIVE, *key))
        fprintf(file, "\\x%02x", *key++);
    for (size_t length = 0; *key; key += length + (key[length] != 0)) {
        dump_print_text(file, key, length = strcspn(key, "\""));
        fputs(key[length] ? "\"\"" : "", file);
    }
    fputc('"', file);
}

int tracks_write_csv(Output *output, const Record *part, bool first)
{
    const Array *tracks = record_array(part, "tracks", F32, SHAPE(ANY, ANY, 2));
    NEED(tracks);
    size_t points = tracks->shape[0], frames = tracks->shape[1];
    const Array *visible = record_array(part, "visible", U8, SHAPE((int)points, (int)frames));
    NEED(visible);
    if (first)
        fputs("key,point,frame,x,y,visible\n", output->file);
    for (size_t t = record_continues_clip(part); t < frames; t++) {
        for (size_t point = 0, at = t; point < points; point++, at += frames) {
            print_key(output->file, record_key(part));
            fprintf(output->file, ",%zu,%" PRIu64 ",%s,%s,%d\n", point,
                    (uint64_t)record_int(part, "start", 0) + t, dump_element(tracks, 2 * at).text,
                    dump_element(tracks, 2 * at + 1).text, array_at(visible, at) != 0);
        }
    }
    return output_flush(output);
}
