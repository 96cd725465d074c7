// Cuts several sources at once, and passes their clips on in the order of the sources.
#pragma once

#include "lib/media/clips.h"

typedef struct Crew Crew;

// `sink` is called only within crew_add and crew_drain. Clips that wait for their turn take a
// part of the plan's budget for each of the `workers`.
Crew *crew_open(const ClipPlan *plan, const ClipSink *sink, int workers);
// Both give GO_ON, ENOUGH_CLIPS or -1, and after the last two only crew_close may follow.
MUST_CHECK int crew_add(Crew *crew, const Source *source, const char *key);
MUST_CHECK int crew_drain(Crew *crew);
void crew_close(Crew **crew);
