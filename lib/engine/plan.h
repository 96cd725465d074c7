// Nodes, and the plan of visits by which a batch of rows attends to their pages.
#pragma once

#include "lib/engine/engine.h"

struct CacheNode {
    const CacheNode *parent;
    size_t number; // how many were made before it
    int seen;      // how many of the parent's tokens
    int before;    // and how many of all its ancestors'
    int level;     // how many ancestors
    int lanes;     // 0 when causal
    int depth;     // a lane's slots lie together, this many to each; 1 when causal
    int length;    // tokens when causal, feeds in a fan
    int picture;   // which of Transformer.pictures holds its features, or -1
    void **pages;
    size_t page_count, page_capacity;
    TermSet terms[]; // that the next token will see: one set when causal, or one for each lane
};

// A queued token.
typedef struct {
    const CacheNode *node;
    int slot;
    bool answered;
    Token token;
    int feature_row; // of the embeddings, or -1
} QueuedToken;

// Start from a zeroed AttentionPlan. Zeroing its counts empties it and keeps its memory.
typedef struct {
    QueryBlock *blocks;
    size_t block_count, block_capacity;
    Visit *visits;
    size_t visit_count, visit_capacity;
} AttentionPlan;

// Adds blocks for the rows, which count from 0. Each row meets its pages from the root down,
// whatever rows are beside it, and neighbouring rows share their visits to a common ancestor.
MUST_CHECK int plan_add(AttentionPlan *plan, const QueuedToken *rows, int count);
void plan_free(AttentionPlan *plan);
