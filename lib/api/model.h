// What stands behind the public handle of a model.
#pragma once

#include "lib/engine/engine.h"
#include "lib/psi.h"
#include "lib/token/tokenizer.h"

// A node that psi_branch made. Ids are never used again, so a freed node is noticed.
typedef struct {
    psi_node id;
    CacheNode *node;
    size_t mark; // the engine's, from just before
} OpenNode;

struct psi_model {
    Arena arena;
    Model file;
    Tokenizer tokenizer;
    Engine *engine; // NULL until it is first needed
    psi_progress progress;
    const char *fallback;
    bool shipped;     // no model was chosen, so each call takes the shipped one that suits it
    psi_model *other; // a list of the shipped models that calls have needed
    const char *name; // of one of those

    OpenNode *nodes; // the oldest first
    size_t node_count, node_capacity;
    psi_node last_id;
};

// Loads the transformer on the first call. Tokenizing needs none, and a file may have none.
Engine *model_engine(psi_model *model);

// The model that answers about one picture: the photograph model, unless another was chosen.
psi_model *model_for_pictures(psi_model *model);
// The model that reads flow tokens: the matcher, unless another was chosen.
psi_model *model_for_flow(psi_model *model);
// The model that draws frames: the starter, if the chosen one sees only features.
psi_model *model_for_frames(psi_model *model);

// The quantizer of a grid or a vector.
Quantizer *model_quantizer(psi_model *model, const char *modality);

// Frees the nodes that a call makes for itself, however it ends.
typedef struct {
    Engine *engine;
    size_t mark;
} EngineScope;

// The engine may be NULL.
static inline EngineScope engine_scope_of(Engine *engine)
{
    return (EngineScope){engine, engine ? engine_mark(engine) : 0};
}

MUST_CHECK int engine_scope_open(EngineScope *scope, psi_model *model);
void engine_scope_close(EngineScope *scope);

#define ENGINE_SCOPE(name, model)                      \
    SCOPED(engine_scope_close) EngineScope name = {0}; \
    TRY(engine_scope_open(&(name), model))
