// Results as other programs read them. psi-dump(1) describes each form.
#pragma once

#include "lib/record/dump/dump.h"

// A row for each point in each frame. The first part of all is preceded by the header.
MUST_CHECK int tracks_write_csv(Output *output, const Record *part, bool first);

// Sets those fields of a part from its tracks, as TAP-Vid's metrics take them.
extern const FieldNames TAPVID_FIELDS;
MUST_CHECK int tapvid_restate(Record *part);

// One COCO file for a whole stream. Start from a zeroed one.
typedef struct {
    FILE *images; // they wait here, while the annotations are written
    int64_t image_count, annotation_count;
} CocoWriter;

// An image for each frame of `masks`, or else one for `segments`, with an annotation for each mask.
MUST_CHECK int coco_add(CocoWriter *writer, Output *output, const Record *part);
MUST_CHECK int coco_finish(CocoWriter *writer, Output *output);
void coco_close(CocoWriter *writer);
