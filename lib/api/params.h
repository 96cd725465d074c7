// The options that set each struct of parameters. The tools parse by these tables, and the library
// checks ranges by them.
#pragma once

#include "lib/probe/edit/jenga.h"
#include "lib/stream/option.h"

// clang-format off
#define SAMPLING_OPTIONS(o)                                                                       \
    {"temperature", OPTION_FLOAT, &(o)->temperature, "T", AS_SET,                                 \
     "divides the logits; 0 takes the likeliest code", 0, 100, 't'},                              \
    {"top-k", OPTION_INT, &(o)->top_k, "K", AS_SET,                                               \
     "draw from the K likeliest codes; 0 keeps all", 0, 65536},                                   \
    {"top-p", OPTION_FLOAT, &(o)->top_p, "P", AS_SET,                                             \
     "draw from the likeliest codes that together have this probability", 0.0001, 1},             \
    {"sequential", OPTION_INT, &(o)->sequential, "N", NULL,                                       \
     "sample the first N asked patches of each term one by one", 0, LIMIT_SEQUENCE_PATCHES},      \
    {"parallel", OPTION_INT, &(o)->parallel, "N", NULL,                                           \
     "sample the other patches N at a time, and not all at once", 1, LIMIT_SEQUENCE_PATCHES}

#define SAMPLE_OPTIONS(o)                                                                         \
    {"samples", OPTION_INT, &(o)->samples, "N", AS_SET,                                           \
     "samples to draw for each poke", 1, 65536, 'n'},                                             \
    SAMPLING_OPTIONS(&(o)->sampling),                                                             \
    {"certain", OPTION_FLOAT, &(o)->certain, "NATS", NULL,                                        \
     "in place of those two, sample together the patches whose entropy is under this, and "       \
     "otherwise the most uncertain one alone", 0.001, 100},                                       \
    {"reveal", OPTION_INT, &(o)->reveal, "N", AS_SET,                                             \
     "first give the true codes of N patches, each time the most uncertain",                      \
     0, LIMIT_SEQUENCE_PATCHES},                                                                  \
    {"frames", OPTION_INT, &(o)->frames, "N", AS_SET,                                             \
     "generate N frames, each from the last", 1, MOST_FRAMES - 1},                               \
    {"score", OPTION_FLAG, &(o)->score,                                                           \
     .help = "draw nothing, and give the surprise of the patches that are given"},                \
    {"likeliest", OPTION_INT, &(o)->likeliest, "K", NULL,                                         \
     "draw nothing, and give each asked patch's K likeliest codes and their chances", 1, 64},     \
    {"probabilities", OPTION_FLAG, &(o)->probabilities,                                           \
     .help = "draw nothing, and give each asked patch's chance of every code"},                   \
    {"divergence", OPTION_FLAG, &(o)->divergence,                                                 \
     .help = "draw nothing, and give how far each variant or poke changes those chances"}

#define TRACER_OPTIONS(o)                                                                         \
    {"masks", OPTION_INT, &(o)->masks, "N", AS_SET,                                               \
     "sets of revealed patches to average over", 2, 64},                                          \
    {"reveal", OPTION_FLOAT, &(o)->reveal, "SHARE", AS_SET,                                       \
     "the share of the second frame that each mask reveals", 0, 0.5},                             \
    {"sigma", OPTION_FLOAT, &(o)->sigma, "PIXELS", AS_SET,                                        \
     "the tracer's radius, in the model's pixels", 0.5, 16},                                      \
    {"amplitude", OPTION_FLOAT, &(o)->amplitude, "A", AS_SET,                                     \
     "the tracer's strength, where 1 spans black to white", 0.01, 4}

#define TRACK_OPTIONS(o)                                                                          \
    {"zooms", OPTION_INT, &(o)->zooms, "N", AS_SET,                                               \
     "for tracks, how often to zoom in after the whole picture", 0, 16},                          \
    {"finest", OPTION_FLOAT, &(o)->finest, "SHARE", AS_SET,                                       \
     "for tracks, the side of the last view, as a share of the picture's shorter side", 0.001, 1},\
    {"context", OPTION_FLOAT, &(o)->context, "SHARE", AS_SET,                                     \
     "for tracks, the side of the part of a zoomed view that the model reads", 0.25, 1},          \
    {"patience", OPTION_INT, &(o)->patience, "FRAMES", AS_SET,                                    \
     "for tracks, for how long to seek a hidden point from where it was last seen", 0, 1000}

#define FLOW_OPTIONS(o)                                                                           \
    {"detail", OPTION_FLOAT, &(o)->detail, "F", AS_SET,                                           \
     "for dense flow, how much the last level enlarges the picture; 0 reads it only whole", 0, 8},\
    {"tiles", OPTION_INT, &(o)->tiles, "N", AS_SET,                                               \
     "for dense flow, the most tiles to read at each level", 1, 1 << 20},                         \
    {"tolerance", OPTION_FLOAT, &(o)->tolerance, "F", AS_SET,                                     \
     "for dense flow, a mismatch that needs no finer tile, where white is 1", 0, 1},              \
    {"plain", OPTION_FLAG, &(o)->plain, NULL, NULL,                                               \
     "take the model's answers as they are, and compare no pixels to choose among them"}

#define TRACED_FLOW_OPTIONS(o)                                                                    \
    {"sparse", OPTION_FLOAT, &(o)->sparse, "SHARE", NULL,                                         \
     "for flow, trace only this share of the whole picture's patches", 0.001, 1},                 \
    {"spacing", OPTION_INT, &(o)->spacing, "PATCHES", AS_SET,                                     \
     "for flow, the distance between the tracers of one pass", 3, 64},                           \
    {"least-response", OPTION_FLOAT, &(o)->least_response, "NATS", AS_SET,                        \
     "for sparse flow, leave out a patch whose response is weaker than this", 0, 1000}

#define SEGMENT_OPTIONS(o)                                                                        \
    POKE_OPTIONS(&(o)->pokes),                                                                    \
    {"zooms", OPTION_INT, &(o)->zooms, "N", AS_SET,                                               \
     "how often to zoom in on the segment and poke again", 0, 16},                                \
    {"scales", OPTION_INT, &(o)->scales, "N", AS_SET,                                             \
     "before those, how often at most to halve the view about the point", 0, 8},                  \
    {"rough", OPTION_INT, &(o)->rough, "N", NULL,                                                 \
     "in all rounds but the last, poke in N directions and draw nothing", 1, 360},                \
    {"margin", OPTION_FLOAT, &(o)->margin, "FACTOR", NULL,                                        \
     "the side of a zoomed view, over that of the segment; if not given, 1.7, or 1.4 where a "    \
     "model that sees features has no box", 1, 8},                                                \
    {"spread", OPTION_FLOAT, &(o)->spread, "SHARE", AS_SET,                                       \
     "how far from the point zoomed pokes land, over the segment's radius", 0, 1},                \
    {"coarse", OPTION_FLAG, &(o)->coarse,                                                         \
     .help = "do not fit the outlines to the picture's edges"},                                   \
    {"by", OPTION_CHOICE, &(o)->by, "flow|rgb", AS_SET,                                           \
     "poke with flow tokens, or by moving a patch of the picture"},                               \
    {"fixed", OPTION_FLOAT, &(o)->fixed, "P", AS_SET,                                             \
     "a point that is less likely than this to move gets an empty mask", 0, 1},                   \
    {"probes", OPTION_INT, &(o)->probes, "N", AS_SET,                                             \
     "with no points, the most places to poke", 1, 256},                                          \
    {"least-motion", OPTION_FLOAT, &(o)->least_motion, "P", AS_SET,                               \
     "with no points, poke only places that are this likely to move", 0, 1},                      \
    {"samples", OPTION_INT, &(o)->samples, "N", AS_SET,                                           \
     "rollouts for each poke, with --sequential, --parallel or --by rgb", 1, 64},                 \
    SAMPLING_OPTIONS(&(o)->sampling),                                                             \
    {"shadows", OPTION_FLAG, &(o)->shadows,                                                       \
     .help = "also find what follows a moved patch but not a poke of flow"}

#define DEPTH_OPTIONS(o)                                                                          \
    {"via", OPTION_CHOICE, &(o)->via, "flow|views|tracers|auto", AS_SET,                          \
     "how depth is found"},                                                                       \
    {"directions", OPTION_INT, &(o)->directions, "N", AS_SET,                                     \
     "move the camera in this many evenly spaced directions", 1, 360},                            \
    {"baseline", OPTION_FLOAT, &(o)->baseline, "LENGTH", AS_SET,                                  \
     "how far it moves, in the units of the model's camera", 0.001, 1000},                        \
    {"samples", OPTION_INT, &(o)->samples, "N", AS_SET,                                           \
     "samples of each move to average", 1, 4096, 'n'},                                            \
    {"coarse", OPTION_FLAG, &(o)->coarse,                                                         \
     .help = "do not fit the depth's edges to the picture's"},                                    \
    SAMPLING_OPTIONS(&(o)->sampling)

#define INPAINTING_OPTIONS(o)                                                                     \
    {"raw", OPTION_FLAG, &(o)->raw,                                                               \
     .help = "give the model's whole frame, and keep none of the picture's own pixels"},          \
    {"rim", OPTION_FLOAT, &(o)->rim, "SHARE", AS_SET,                                             \
     "also generate this far around an object's old place, as a share of the longer side",        \
     0, 0.25},                                                                                    \
    SAMPLING_OPTIONS(&(o)->sampling)

#define EDIT_OPTIONS(o)                                                                           \
    {"unit", OPTION_CHOICE, &(o)->unit, "auto|object|depth|pixels", AS_SET,                       \
     "moves are in object depths, in the depth's own unit, or in pixels at the object's depth; "  \
     "auto takes the first where the depth is estimated, and else the second"},                   \
    {"frame", OPTION_INT, &(o)->frame, "N", AS_SET, "the frame to edit", 0, INT32_MAX / 2},       \
    {"future", OPTION_INT, &(o)->future, "N", AS_SET,                                             \
     "frames to generate after the edited one", 0, 1024},                                         \
    {"samples", OPTION_INT, &(o)->samples, "N", AS_SET, "samples to draw", 1, 4096, 'n'},         \
    INPAINTING_OPTIONS(&(o)->inpainting)

#define JENGA_OPTIONS(o)                                                                          \
    {"segments-from", OPTION_TEXT, (void *)&(o)->segments_from, "FIELD", NULL,                    \
     "take the objects from this field; segments if not given, or else all that can be found"},   \
    {"steps", OPTION_INT, &(o)->steps, "N", AS_SET,                                               \
     "remove at most this many objects; 0 gives the graph alone", 0, JENGA_MOST_OBJECTS},         \
    {"pokes", OPTION_INT, &(o)->places, "N", AS_SET, "places to poke on each object", 1, 256},    \
    POKE_OPTIONS(&(o)->pokes),                                                                    \
    {"link", OPTION_FLOAT, &(o)->link, "SHARE", AS_SET,                                           \
     "two objects are linked if one follows this much of a poke at the other", 0, 1},             \
    {"reach", OPTION_FLOAT, &(o)->reach, "SHARE", AS_SET,                                         \
     "and if their masks are this near, as a share of the longer side", 0, 1},                    \
    {"footing", OPTION_FLOAT, &(o)->footing, "SHARE", AS_SET,                                     \
     "and if this much of the load's lower edge lies on the carrier; 0 if the picture is not "    \
     "upright", 0, 1},                                                                            \
    {"tolerance", OPTION_FLOAT, &(o)->tolerance, "P", AS_SET,                                     \
     "the rest stay unless a removal raises one's probability of motion by more", 0, 1},          \
    INPAINTING_OPTIONS(&(o)->inpainting)

#define PLAN_OPTIONS(o)                                                                           \
    {"goal-from", OPTION_TEXT, (void *)&(o)->goal_from, "FIELD", NULL,                            \
     "the goal is the picture in this field"},                                                    \
    {"goal-frame", OPTION_INT, &(o)->goal_frame, "N", NULL,                                       \
     "the goal is this frame of the clip", 1, INT32_MAX},                                         \
    {"vector", OPTION_TEXT, (void *)&(o)->vector, "NAME", NULL,                                   \
     "plan this vector of the model, such as actions, in place of pokes"},                        \
    {"steps", OPTION_INT, &(o)->steps, "N", NULL,                                                 \
     "steps in the plan; if not given, 1, or as many as pokes need to reach the target",          \
     1, MOST_FRAMES - 1},                                                                         \
    {"candidates", OPTION_INT, &(o)->candidates, "N", AS_SET,                                     \
     "plans to try in each round", 1, 65536, 'n'},                                                \
    {"rounds", OPTION_INT, &(o)->rounds, "N", AS_SET,                                             \
     "rounds, each drawn about the best plans so far; 1 is a random search", 1, 1000},            \
    {"length", OPTION_FLOAT, &(o)->length, "PIXELS", AS_SET,                                      \
     "the longest poke, in the model's pixels", 0.5, 40}
// clang-format on

// Each fails if a value is out of range, or does not go with the others.
MUST_CHECK int sample_check(psi_sample_params params);
MUST_CHECK int track_check(psi_track_params params);
MUST_CHECK int flow_check(psi_flow_params params);
MUST_CHECK int segment_check(psi_segment_params params, bool at_points);
MUST_CHECK int follow_check(psi_follow_params params);
MUST_CHECK int plan_params_check(psi_plan_params params);
MUST_CHECK int depth_check(psi_depth_params params);
MUST_CHECK int edit_check(psi_edit_params params);
MUST_CHECK int jenga_check(psi_jenga_params params);
