#include "lib/base/temporary.h"
#include "lib/image/mask.h"
#include "lib/record/dump/dump.h"
#include "lib/record/dump/export.h"

#include <inttypes.h>
#include <unistd.h>

// One number of COCO's run-length text: 5 bits to a character from '0', with a sixth if more
// follow.
static void print_run(FILE *file, int64_t number)
{
    enum { BITS = 5, MORE = 1 << BITS, SIGN = MORE / 2 };
    for (bool more = true; more;) {
        int bits = (int)(number & (MORE - 1));
        number = (number - bits) / MORE;
        more = number != (bits & SIGN ? -1 : 0);
        int character = '0' + bits + (more ? MORE : 0);
        if (character == '\\')
            fputc('\\', file);
        fputc(character, file);
    }
}

// Runs go down the columns, and begin outside. From the fourth on, each is less the one two before.
static void print_runs(FILE *file, const uint8_t *mask, size_t height, size_t width)
{
    int64_t earlier[2] = {0}, length = 0;
    for (size_t i = 0, run = 0, pixels = height * width; i <= pixels; i++, length++) {
        if (i < pixels && (mask[i % height * width + i / height] != 0) == run % 2)
            continue;
        print_run(file, run > 2 ? length - earlier[run % 2] : length);
        earlier[run++ % 2] = length;
        length = 0;
    }
}

static void print_annotation(CocoWriter *writer, FILE *file, const uint8_t *mask, const int *size,
                             int object, double score)
{
    Outline outline = mask_measure(mask, size[0], size[1]);
    if (!outline.area)
        return;
    fputs(writer->annotation_count++ ? ",\n" : "\n", file);
    fprintf(file,
            "{\"id\":%" PRId64 ",\"image_id\":%" PRId64 ",\"category_id\":1,\"track_id\":%d,"
            "\"iscrowd\":0,\"score\":%s,\"area\":%d,\"bbox\":[%.0f,%.0f,%.0f,%.0f],"
            "\"segmentation\":{\"size\":[%d,%d],\"counts\":\"",
            writer->annotation_count, writer->image_count, object,
            dump_real(isfinite(score) ? score : 0, F32).text, outline.area, outline.low.x,
            outline.low.y, outline.high.x - outline.low.x, outline.high.y - outline.low.y, size[0],
            size[1]);
    print_runs(file, mask, size[0], size[1]);
    fputs("\"}}", file);
}

static int add_image(CocoWriter *writer, const Record *part, const int *size, int time)
{
    SCOPED(record_clear) Record image = EMPTY_RECORD;
    TRY(record_set(&image, "id", INT_VALUE(++writer->image_count)));
    TRY(record_set_text(&image, "file_name", record_text(part, "source", record_key(part))));
    TRY(record_set_text(&image, "clip", record_key(part)));
    TRY(record_set(&image, "frame",
                   INT_VALUE((int64_t)((uint64_t)record_int(part, "start", 0) + time))));
    TRY(record_set(&image, "height", INT_VALUE(size[0])));
    TRY(record_set(&image, "width", INT_VALUE(size[1])));
    if (writer->image_count > 1)
        fputc(',', writer->images);
    return dump_json(&(Output){writer->images, "a temporary file"}, &image, (FieldNames){0});
}

static int begin(CocoWriter *writer, Output *output)
{
    if (writer->images)
        return 0;
    SCRATCH(arena);
    const char *path = NULL;
    int descriptor = temporary_open(&arena, &path);
    TRY(descriptor);
    unlink(path);
    if (!(writer->images = fdopen(descriptor, "w+"))) {
        close(descriptor);
        return FAIL_ERRNO("%s", path);
    }
    fputs("{\"info\":{},\"categories\":[{\"id\":1,\"name\":\"object\"}],\"annotations\":[",
          output->file);
    return 0;
}

int coco_add(CocoWriter *writer, Output *output, const Record *part)
{
    bool moving = record_find(part, "masks"), later = record_continues_clip(part);
    if (later && !moving)
        return 0;
    const Array *masks = record_array(part, moving ? "masks" : "segments", U8, 3 + moving,
                                      (const int[]){ANY, ANY, ANY, ANY});
    NEED(masks);
    const Array *scores = NULL;
    if (!moving && record_find(part, "segments.confidence"))
        NEED(scores = record_array(part, "segments.confidence", F32, SHAPE(masks->shape[0])));
    TRY(begin(writer, output));
    const int *size = masks->shape + 1 + moving;
    size_t times = moving ? masks->shape[1] : 1, pixels = (size_t)size[0] * size[1];
    for (size_t t = later; t < times; t++) {
        TRY(add_image(writer, part, size, (int)t));
        for (int i = 0; i < masks->shape[0]; i++)
            print_annotation(writer, output->file,
                             (const uint8_t *)masks->data + (i * times + t) * pixels, size, i,
                             scores ? array_at(scores, i) : 1);
    }
    return output_flush(output);
}

int coco_finish(CocoWriter *writer, Output *output)
{
    TRY(begin(writer, output));
    fputs("],\"images\":[\n", output->file);
    if (fseek(writer->images, 0, SEEK_SET) < 0)
        return FAIL_ERRNO("a temporary file");
    char block[BUFSIZ];
    while (!feof(writer->images) && !ferror(writer->images))
        TRY(output_write(output, block, fread(block, 1, sizeof block, writer->images)));
    fputs("]}\n", output->file);
    return ferror(writer->images) ? FAIL_ERRNO("a temporary file") : 0;
}

void coco_close(CocoWriter *writer)
{
    if (writer->images)
        fclose(writer->images);
    *writer = (CocoWriter){0};
}
