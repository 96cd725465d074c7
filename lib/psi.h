// libpsi: prompt a world model for tracks, flow, objects, depth and futures. See libpsi(3).
//
// A call that can fail returns a negative number or NULL, and psi_error then gives the cause. The
// library never prints, exits or handles a signal. A handle serves one thread at a time, and every
// call that frees one takes NULL too.
//
// Start each struct of parameters from its _defaults call. Coordinates are x right and y down, in
// pixels of your own picture. Arrays are row-major.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define PSI_VERSION "0.7.0"

// That of the library, which may be newer than this header.
const char *psi_version(void);
// One line about the calling thread's last failure.
const char *psi_error(void);

// Records and streams: psi_record(3). A record is a set of named fields, which psi(5) lists.

typedef struct psi_record psi_record;
typedef struct psi_field psi_field; // a record's field, or an item of a list or a map
typedef struct psi_reader psi_reader;
typedef struct psi_writer psi_writer;

typedef enum {
    PSI_U8,
    PSI_I8,
    PSI_U16,
    PSI_I16,
    PSI_U32,
    PSI_I32,
    PSI_U64,
    PSI_I64,
    PSI_F32,
    PSI_F64,
} psi_dtype;

enum { PSI_MAX_RANK = 8 };

typedef struct {
    psi_dtype dtype;
    int rank;
    int shape[PSI_MAX_RANK];
    const void *data;
} psi_array;

typedef enum {
    PSI_NIL,
    PSI_BOOL,
    PSI_INT,
    PSI_UINT, // above INT64_MAX; cast `integer` to uint64_t
    PSI_FLOAT,
    PSI_TEXT,
    PSI_BYTES,
    PSI_LIST,
    PSI_MAP,
    PSI_ARRAY,
} psi_type;

// Only the members that `type` calls for are used.
typedef struct {
    psi_type type;
    int64_t integer; // PSI_BOOL too
    double real;
    const char *text; // PSI_BYTES too
    size_t length;    // of the bytes
    psi_array array;
    const psi_field *first; // of a list or a map, or NULL if that is empty
} psi_value;

// The key names the record in messages and streams, and with the seed decides its random draws.
psi_record *psi_record_new(const char *key);
void psi_record_free(psi_record *record);

// Each copies its value in, and drops the fields that were derived from the one that it replaces.
// Lists and maps cannot be set.
int psi_record_set(psi_record *record, const char *name, const psi_value *value);
int psi_record_set_array(psi_record *record, const char *name, const psi_array *array);
void psi_record_remove(psi_record *record, const char *name);

// What these point to lasts until the record is freed.
int psi_record_get(const psi_record *record, const char *name, psi_value *value);
// Fails unless the field is an array of that type and rank.
int psi_record_get_array(const psi_record *record, const char *name, psi_dtype dtype, int rank,
                         psi_array *array);
const psi_field *psi_record_first(const psi_record *record);
const psi_field *psi_field_next(const psi_field *field);
const char *psi_field_name(const psi_field *field); // NULL in a list
psi_value psi_field_value(const psi_field *field);

// A NULL path is standard input or standard output.
psi_reader *psi_reader_open(const char *path);
// 1 with a new record, which the caller frees; 0 at the stream's proper end.
int psi_reader_next(psi_reader *reader, psi_record **record);
void psi_reader_close(psi_reader *reader);

psi_writer *psi_writer_open(const char *path);
int psi_writer_put(psi_writer *writer, const psi_record *record);
// Writes the end marker, and gives the file its name. Closing without this leaves no file.
int psi_writer_finish(psi_writer *writer);
void psi_writer_close(psi_writer *writer);

// Models: psi_model(3).

typedef struct psi_model psi_model;

typedef enum { PSI_DEVICE_AUTO, PSI_DEVICE_CPU, PSI_DEVICE_CUDA } psi_device;

// Told of each frame that tracks or flow have reached. `report` may be NULL.
typedef struct {
    void (*report)(void *context, int frame);
    void *context;
} psi_progress;

typedef struct {
    // A file, "starter", "photo" or "matcher". NULL is $PSI_MODEL, or else whichever of those
    // suits a call.
    const char *path;
    psi_device device;
    int threads; // 0 for one for each CPU. The first model that a process opens sets this for all.
    psi_progress progress;
} psi_model_params;

typedef struct {
    int grid, patch; // the model sees grid by grid patches, each patch by patch pixels
    int vocabulary;  // codes run from 0 to one below this
    bool gpu;
    const char *backend;  // such as "avx2" or "cuda"
    const char *fallback; // why PSI_DEVICE_AUTO passed over a GPU, or NULL
} psi_model_info;

typedef struct {
    int codes;    // to a patch; or a vector's values, which have one each
    int channels; // of a grid's pixels; 0 for a vector, which counts as one patch
    int times;    // how many it has, from 0
} psi_modality_info;

psi_model_params psi_model_defaults(void);
// NULL takes the defaults.
psi_model *psi_model_open(const psi_model_params *params);
void psi_model_close(psi_model *model);
psi_model_info psi_model_describe(const psi_model *model);
int psi_modality_describe(psi_model *model, const char *modality, psi_modality_info *info);

// Between a modality's values and its codes. A grid's values are the model's whole square,
// [grid * patch][grid * patch][channels], and its codes [grid * grid][codes]. Colours are 0 to 1.
int psi_encode(psi_model *model, const char *modality, const float *values, uint16_t *codes);
int psi_decode(psi_model *model, const char *modality, const uint16_t *codes, float *values);

// Prompts on the cache tree: psi_branch(3). A node holds some patches and sees those of its
// ancestors, so a prefix is computed once for all that follows it.

typedef int64_t psi_node;
enum { PSI_ROOT = 0 }; // the empty prompt

// Patches of one modality at one time. They are numbered along the rows of the grid.
typedef struct {
    const char *modality;
    int time;
    int count;
    const int32_t *patches; // [count], or NULL for 0 to count - 1
    const uint16_t *codes;  // [count][known]
    int known;              // how many of each patch's codes are given
} psi_patches;

// How codes are drawn.
typedef struct {
    double temperature; // 0 takes the likeliest code
    double top_p;       // 1 keeps all
    int top_k;          // 0 keeps all
    // Of each term's patches, the first `sequential` are drawn one by one, and the others
    // `parallel` at a time, or with 0 all at once. With -1 the call chooses.
    int sequential, parallel;
} psi_sampling;

psi_sampling psi_sampling_defaults(void);

// A new node, in which the patches, with all their codes, follow `parent` in the order given.
psi_node psi_branch(psi_model *model, psi_node parent, const psi_patches *given);
// Frees a node and every node that was made after it. PSI_ROOT frees all.
int psi_prune(psi_model *model, psi_node node);

// These two ask for each patch's next code after the `known` ones, each patch unseen by the others.
// Logits are [count][vocabulary].
int psi_logits(psi_model *model, psi_node node, const psi_patches *asked, float *logits);
// KL(answer after `base` || answer after each of `others`), in nats: [other_count][count].
int psi_divergence(psi_model *model, psi_node base, const psi_node *others, int other_count,
                   const psi_patches *asked, float *divergences);
// Samples whole patches, by default each seeing those before it: [count][codes].
int psi_draw(psi_model *model, psi_node node, const psi_patches *asked,
             const psi_sampling *sampling, uint64_t seed, uint16_t *codes);

// Probes: psi_probe(3). Each reads a record's `frames`, u8 [T,H,W,3], and adds its results to that
// record. It is what the tool of its name does, whose page describes the fields and parameters.

typedef struct {
    // Each is "MODALITY=FIELD", to encode that field in place of the one of the modality's name.
    const char *const *sources;
    int source_count;
    bool codes_only; // drop the pictures and masks once they are encoded
} psi_tokenize_params;

typedef struct {
    psi_sampling sampling;
    int samples;    // for each poke
    int frames;     // to generate, each from the last
    int reveal;     // patches whose true codes are given first, each time the most uncertain
    double certain; // above 0, patches whose entropy is under so many nats are drawn together

    // With any of these nothing is drawn.
    bool score;         // the surprise of the given patches
    int likeliest;      // so many of each asked patch's likeliest codes, with their probabilities
    bool probabilities; // those of all its codes
    bool divergence;    // of each variant or poke from the plain prompt
} psi_sample_params;

// psi-tokenize(1), psi-seq(1), psi-sample(1), psi-tokenize --decode, and psi-cluster(1). A NULL
// layout is the one that suits the record.
psi_tokenize_params psi_tokenize_defaults(void);
int psi_tokenize(psi_model *model, const psi_tokenize_params *params, psi_record *record);
int psi_lay_out(const char *layout, uint64_t seed, psi_record *record);
psi_sample_params psi_sample_defaults(void);
int psi_sample(psi_model *model, const psi_sample_params *params, uint64_t seed,
               psi_record *record);
int psi_detokenize(psi_model *model, psi_record *record);
int psi_cluster(bool coarse, psi_record *record);

// Whether motion is found by KL tracing, as psi-kltrace(1) does, or read from flow tokens, as
// psi-flow(1) does.
typedef enum { PSI_KL_TRACING, PSI_FLOW_TOKENS } psi_method;

// The dot that KL tracing draws on the first frame, and what it reveals of the second.
typedef struct {
    int masks;        // sets of revealed patches to average over
    double reveal;    // the share of the second frame's patches in each
    double sigma;     // the dot's radius, in the model's pixels
    double amplitude; // 1 spans black to white
} psi_tracer;

typedef struct {
    psi_method method;
    psi_tracer tracer;
    int zooms;        // after the whole picture
    double finest;    // the last view's side, as a share of the picture's shorter side
    double context;   // the side of the part of a zoomed view that the model reads, as a share
    double threshold; // a weaker response is no match
    int patience;     // frames for which a hidden point is sought from where it was last seen
    bool plain;       // chain the model's answers from frame to frame, and compare no pixels
} psi_track_params;

typedef struct {
    psi_method method;
    psi_tracer tracer;
    double detail;         // how much the last level enlarges the picture; 0 reads it only whole
    int tiles;             // the most to read at each level
    double tolerance;      // a mismatch that needs no finer tile, where white is 1
    bool plain;            // only interpolate the model's answers, without choosing among them
    double sparse;         // above 0, answer once for only this share of the patches
    int spacing;           // patches between the tracers of one pass
    double least_response; // in nats; sparse tracing leaves out a patch whose response is weaker
} psi_flow_params;

// From `points`, f32 [P,2] or with a frame [P,3], adds `tracks` and `visible`.
psi_track_params psi_track_defaults(psi_method method);
int psi_track(psi_model *model, const psi_track_params *params, uint64_t seed, psi_record *record);
// Adds `flow`.
psi_flow_params psi_flow_defaults(psi_method method);
int psi_flow(psi_model *model, const psi_flow_params *params, uint64_t seed, psi_record *record);

// psi_track for long clips, which come in parts. A part before a point's own frame must wait for
// it: `put` then keeps a copy and returns 1. After a `put` that returns 0, `next` gives the parts
// that waited, as psi_reader_next does, and the part that was put comes after those.
typedef struct psi_tracker psi_tracker;
psi_tracker *psi_tracker_open(psi_model *model, const psi_track_params *params, uint64_t seed);
int psi_tracker_put(psi_tracker *tracker, psi_record *part);
int psi_tracker_next(psi_tracker *tracker, psi_record **part);
// Fails if a clip is unfinished.
int psi_tracker_finish(const psi_tracker *tracker);
void psi_tracker_close(psi_tracker *tracker);

// Pokes at one place, in evenly spaced directions.
typedef struct {
    int directions;
    double length; // in the model's pixels; 0 takes the model's own
} psi_poke_pattern;

// How a poke is given and its effect read: as flow tokens, or as a moved patch and a new frame.
typedef enum { PSI_POKE_BY_FLOW, PSI_POKE_BY_RGB } psi_poke_by;

typedef struct {
    psi_poke_pattern pokes;
    psi_poke_by by;
    int zooms;           // how often to zoom in on the segment and poke again
    double margin;       // a zoomed view's side, over that of the segment; 0 for the model's own
    double spread;       // how far from the point zoomed pokes land, over the segment's radius
    bool coarse;         // leave the outlines as the patches give them
    bool shadows;        // also add `shadows.segments`
    int probes;          // with no points, the most places to poke
    double least_motion; // and how likely to move they must be
    int samples;         // for each poke
    psi_sampling sampling;
    double fixed; // a point that is less likely than this to move gets an empty mask
    int scales;   // the most halvings of the view about a point, before the zooms
    int rough;    // unless 0, rounds before the last poke in so many directions, and draw nothing
} psi_segment_params;

// Both add `segments` and `segments.confidence`: of the objects at `points`, or of every object,
// with the `points` poked.
psi_segment_params psi_segment_defaults(void);
int psi_segment(psi_model *model, const psi_segment_params *params, uint64_t seed,
                psi_record *record);
int psi_segment_all(psi_model *model, const psi_segment_params *params, uint64_t seed,
                    psi_record *record);
// The same for `boxes`, [N,4]: each a corner, a width and a height.
int psi_segment_boxes(psi_model *model, const psi_segment_params *params, uint64_t seed,
                      psi_record *record);
// Adds `motion`: how likely each pixel of the first frame is to move, if the camera does not.
int psi_motion(psi_model *model, uint64_t seed, psi_record *record);

typedef struct {
    psi_segment_params segment;
    // "points" or "boxes", whose rows may end in a frame, or a field of masks. NULL is `segments`,
    // or without that every object in the first frame.
    const char *source;
    int frame; // that those masks are of
} psi_follow_params;

// Adds `masks`, u8 [N,T,H,W]. For long clips, open a tracker.
psi_follow_params psi_follow_defaults(void);
int psi_follow(psi_model *model, const psi_follow_params *params, uint64_t seed,
               psi_record *record);
psi_tracker *psi_tracker_open_masks(psi_model *model, const psi_follow_params *params,
                                    uint64_t seed);

// How depth is found. The first three move the camera, and read the parallax from flow tokens, or
// from a generated view and then either flow tokens or KL tracing between the two views.
// PSI_VIA_AUTO reads a model's depth tokens if those state means, and is else PSI_VIA_FLOW.
typedef enum { PSI_VIA_FLOW, PSI_VIA_VIEWS, PSI_VIA_TRACERS, PSI_VIA_AUTO } psi_depth_via;

typedef struct {
    psi_depth_via via;
    int directions;  // in which the camera is moved
    double baseline; // how far, in the units of the model's camera
    bool coarse;     // leave the edges as the patches give them
    int samples;
    psi_sampling sampling;
} psi_depth_params;

// Adds `depth`, which is right up to one factor. Without a record it only checks the model.
psi_depth_params psi_depth_defaults(void);
int psi_depth(psi_model *model, const psi_depth_params *params, uint64_t seed, psi_record *record);

// How an edited frame is made.
typedef struct {
    bool raw;   // the model's whole frame, in place of the picture's own pixels
    double rim; // also generated around what moves, as a share of the picture's longer side
    psi_sampling sampling;
} psi_inpainting;

// A move's unit. PSI_UNIT_AUTO is the object's depth where depth is estimated, and else its unit.
typedef enum { PSI_UNIT_AUTO, PSI_UNIT_OBJECT, PSI_UNIT_DEPTH, PSI_UNIT_PIXELS } psi_edit_unit;

typedef struct {
    // Each is x, y and z, or NULL for none. Turns are in degrees.
    const double *move, *turn, *camera_move, *camera_turn;
    psi_edit_unit unit;
    bool remove;
    bool at_points; // segment the objects at `points`, in place of taking `segments`
    // Fields that hold masks, depth, a motion for each mask, and the camera's pose; or NULL.
    const char *segments_from, *depth_from, *motions_from, *camera_from;
    const int *objects; // the masks to edit, counted from 0 or back from -1; none means all
    int object_count;
    int frame;  // to edit
    int future; // frames to generate after it
    int samples;
    psi_inpainting inpainting;
} psi_edit_params;

// Adds `futures` and `futures.flow`.
psi_edit_params psi_edit_defaults(void);
int psi_edit(psi_model *model, const psi_edit_params *params, uint64_t seed, psi_record *record);

typedef struct {
    const char *segments_from; // NULL for `segments`, or else all that can be found
    int steps;                 // objects to remove, at most
    int places;                // to poke on each object
    psi_poke_pattern pokes;
    double link;      // the share of a poke that must pass from one object to another
    double reach;     // objects this near touch, as a share of the picture's longer side
    double footing;   // the share of a load's lower edge that must lie on its carrier
    double tolerance; // a greater rise in an object's probability of motion means it will not stay
    psi_inpainting inpainting;
} psi_jenga_params;

// Adds the `jenga` fields and, if anything is removed, `futures` and `futures.flow`.
psi_jenga_params psi_jenga_defaults(void);
int psi_jenga(psi_model *model, const psi_jenga_params *params, uint64_t seed, psi_record *record);

typedef struct {
    // The goal is a picture, in a field or in a frame above 0; or else a point's target, x and y
    // each.
    const char *goal_from;
    int goal_frame;
    const double *point, *target;
    const char *vector; // of the model, to plan with; NULL for pokes
    int steps;          // 0 for 1, or for as many as pokes need to reach a target
    int candidates;     // in each round
    int rounds;
    double length; // of the longest poke, in the model's pixels
} psi_plan_params;

// Adds `plan.arrows` or `plan.VECTOR`, `plan.cost` and `futures`.
psi_plan_params psi_plan_defaults(void);
int psi_plan(psi_model *model, const psi_plan_params *params, uint64_t seed, psi_record *record);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
