#include "lib/probe/segment/probes.h"

#include <math.h>

enum { PROBES_APART = 2 }; // patches

// The share of a place's motion that a poke explains, if it follows. Some is left, since a load
// follows its support and still needs a probe of its own.
static const float EXPLAINED = 0.8F;
// What always follows a place is at least as likely to move as that place. So a patch that has
// less than this share of a probe's chance is in part its ground, and counts for less.
static const float GROUND_BELOW = 0.5F;

static int find_motion(Probes *probes, const CachedView *whole, Arena *arena)
{
    const Config *config = whole->prober->config;
    NEED(probes->motion = ARENA_NEW(arena, float, config_patches(config)));
    TRY(view_motion(whole, probes->motion));
    for (int i = 0; i < config_patches(config); i++)
        if (!picture_holds(whole->picture, view_undo(whole->framing.view, patch_centre(config, i))))
            probes->motion[i] = 0;
    return 0;
}

// Each probe is placed after the last one's response, so that large objects do not take them all.
static int place_probes(Probes *probes, const CachedView *whole, const psi_segment_params *settings,
                        Arena *arena)
{
    const Config *config = whole->prober->config;
    int patches = config_patches(config), grid = config->grid;
    const float *motion = probes->motion;
    float *unexplained = ARENA_NEW(arena, float, patches);
    bool *open = ARENA_NEW(arena, bool, patches);
    NEED(unexplained && open);
    NEED(probes->items = ARENA_NEW(arena, Probe, settings->probes));
    for (int i = 0; i < patches; i++) {
        unexplained[i] = motion[i];
        open[i] = motion[i] > settings->least_motion;
    }
    while (probes->count < settings->probes) {
        int patch =
            points_next_peak((Picture){unexplained, F32, grid, grid, 1}, open, PROBES_APART);
        if (patch < 0)
            break;
        Probe *probe = &probes->items[probes->count++];
        *probe = (Probe){view_undo(whole->framing.view, patch_centre(config, patch)), patch,
                         ARENA_NEW(arena, float, patches), .open = true};
        NEED(probe->response);
        TRY(segment_poke_points(whole, settings, &probe->at, 1, probe->response));
        for (int i = 0; whole->prober->features && i < patches; i++)
            probe->response[i] *= fminf(motion[i] / (GROUND_BELOW * motion[patch]), 1);
        for (int i = 0; i < patches; i++)
            unexplained[i] *= 1 - EXPLAINED * fminf(fmaxf(probe->response[i], 0), 1);
    }
    return 0;
}

// Only the probes' rows of the affinity matrix are needed. Each is scaled to 1 at its own place.
static int find_affinities(Probes *probes, const Prober *prober, Arena *arena)
{
    int patches = config_patches(prober->config);
    Probe *end = probes->items + probes->count;
    for (Probe *probe = probes->items; probe < end; probe++) {
        NEED(probe->affinity = ARENA_NEW(arena, float, patches));
        float own = 0;
        for (const Probe *other = probes->items; other < end; other++)
            own += other->response[probe->patch] * other->response[probe->patch];
        for (const Probe *other = probes->items; own > 0 && other < end; other++)
            for (int i = 0; i < patches; i++)
                probe->affinity[i] += other->response[probe->patch] * other->response[i] / own;
        // On a photograph, a probe that drags a table along would bind all that stands on it.
        for (int i = 0; prober->features && i < patches; i++)
            probe->affinity[i] = fminf(probe->affinity[i], probe->response[i]);
    }
    return 0;
}

int probes_poke(Probes *probes, const CachedView *whole, const psi_segment_params *settings,
                Arena *arena)
{
    TRY(find_motion(probes, whole, arena));
    TRY(place_probes(probes, whole, settings, arena));
    return find_affinities(probes, whole->prober, arena);
}
