#include "tools/common/progress.h"

#include "lib/train/run/batch.h"
#include "tools/common/tool.h"

#include <math.h>

enum { MINUTE = 60, HOUR = 3600 };

static _Thread_local struct {
    double began;
    double steps, done; // from frame to frame; the first is 0 where the clip's length is unknown
} clip;

// The frames still to come are taken to be as far apart as this part's.
static double steps_after(const Record *part, int steps)
{
    const Value *duration = record_find(part, "duration"), *times = record_find(part, "times");
    if (record_ends_clip(part))
        return 0;
    if (!duration || duration->type != VALUE_FLOAT || !times || times->type != VALUE_ARRAY ||
        times->array.count != (size_t)steps + 1)
        return NAN;
    double first = array_at(&times->array, 0), last = array_at(&times->array, steps);
    return (duration->real - last) / (last - first) * steps;
}

void progress_note_part(const Record *part)
{
    if (!record_continues_clip(part)) {
        clip.began = clock_seconds();
        clip.done = 0;
    }
    const Value *frames = record_find(part, "frames");
    int steps = frames && frames->type == VALUE_ARRAY ? frames->array.shape[0] - 1 : -1;
    double all = (double)record_int(part, "start", 0) + steps + steps_after(part, steps);
    clip.steps = steps > 0 && all < INT32_MAX ? all : 0;
}

void progress_show_frame(void *context, int frame)
{
    (void)context;
    double done = clip.done++;
    if (done > 0 && done < clip.steps)
        tool_progress("frame %d, %s left", frame,
                      time_text((clock_seconds() - clip.began) / done * (clip.steps - done)).text);
    else
        tool_progress("frame %d", frame);
}

TimeText time_text(double seconds)
{
    TimeText time;
    long whole = lround(seconds);
    snprintf(time.text, sizeof time.text, "%ld:%02ld:%02ld", whole / HOUR, whole % HOUR / MINUTE,
             whole % MINUTE);
    return time;
}
