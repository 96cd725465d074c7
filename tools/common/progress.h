// The line that tells how far a tool has come through a clip, and how long the rest will take.
#pragma once

#include "lib/stream/record.h"

// Each thread keeps its own count. This is told of every part before it is worked on.
void progress_note_part(const Record *part);
// As psi_progress.report.
void progress_show_frame(void *context, int frame);

// Such as 1:02:03.
typedef struct {
    char text[sizeof "-9223372036854775808:00:00"];
} TimeText;

TimeText time_text(double seconds);
