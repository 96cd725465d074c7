#include "tools/common/tracking.h"

static _Thread_local psi_tracker *tracker;

int tracking_begin(psi_tracker *opened)
{
    NEED(tracker = opened);
    return 0;
}

static int emit_waiting_parts(Run *run)
{
    psi_record *part = NULL;
    int got = 0;
    while ((got = psi_tracker_next(tracker, &part)) > 0) {
        int status = run_emit(run, part);
        psi_record_free(part);
        TRY(status);
    }
    return got;
}

int tracking_put(Run *run, Record *part)
{
    int waits = psi_tracker_put(tracker, part);
    TRY(waits);
    run->withheld = waits;
    return emit_waiting_parts(run);
}

int tracking_end(Run *run)
{
    (void)run;
    return tracker ? psi_tracker_finish(tracker) : 0;
}

void tracking_release(void)
{
    psi_tracker_close(tracker);
    tracker = NULL;
}
