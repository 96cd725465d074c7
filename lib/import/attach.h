// Joins outside files to records as fields. psi-attach(1) gives the rules.
#pragma once

#include "lib/import/file.h"
#include "lib/stream/record.h"

typedef struct Attachment Attachment;

// `request` is NAME=PATTERN, and must outlive the attachment.
Attachment *attachment_new(const char *request, double depth_scale, PictureReader read_picture);
// Takes a stream's records in order.
MUST_CHECK int attachment_apply(Attachment *attachment, Record *record);
void attachment_free(Attachment *attachment);
