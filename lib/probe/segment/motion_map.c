#include "lib/probe/segment/motion_map.h"

#include "lib/probe/segment/segment.h"

int motion_record(const Prober *prober, uint64_t seed, Record *record)
{
    const Array *frames = record_frames(record);
    NEED(frames);
    Picture picture = picture_of(frames, 0);
    SCRATCH(arena);
    float *patches = ARENA_NEW(&arena, float, config_patches(prober->config));
    float *motion = record_add_array(record, "motion", F32, SHAPE(picture.height, picture.width));
    NEED(patches && motion);
    CachedView whole;
    TRY(segment_cache_whole(&whole, prober, seed, picture));
    TRY(view_motion(&whole, patches));
    return framing_enlarge(whole.framing, patches, prober->config->grid, motion);
}
