// A record's sequence, checked against a model and ready for its engine.
#pragma once

#include "lib/engine/rollout.h"
#include "lib/token/tokenizer.h"

typedef struct {
    Group *groups;
    int count;
    int shared; // the first so many groups are given, and the same in every branch
    int fork;   // where a branch's own groups go

    int points, pokes; // there are points * pokes branches; 1 and 1 without pokes
    Group *own;        // [points][pokes][own_count]
    int own_count;
    Group *variants; // in place of those: [pokes][count], each a whole prompt

    const int8_t *features; // [grid][grid][channels], if the sequence gives them

    int list; // the modality of the list that is asked for, or -1
    const int32_t
        *seeds; // [points][2]: the cells whose objects are asked for in its place, or NULL
} Prompt;

MUST_CHECK int prompt_read(Prompt *prompt, Tokenizer *tokenizer, const Record *record,
                           Arena *arena);
// Makes revealable the asked groups whose true codes the record holds. Fails if there are none.
MUST_CHECK int prompt_add_truth(Prompt *prompt, const Config *config, const Record *record);
// Pokes come with a camera that is held still. This drops it if the model never saw a camera, as
// the probes do.
void prompt_drop_untaught_camera(Prompt *prompt, const Config *config, const Record *record);
// Fails if it gives a patch that the record marks as KNOWN_PAST_RANGE.
MUST_CHECK int prompt_check_range(const Prompt *prompt, const Config *config, const Record *record);
// All of those that apply: reads the prompt, drops that camera, and checks the range.
MUST_CHECK int prompt_open(Prompt *prompt, Tokenizer *tokenizer, const Record *record,
                           Arena *arena);
// The field NAME.TERM for the pointer's term, added if it is not there:
// [points][pokes][1][side][side], and then `each` unless that is 0. Returns the elements of the
// pointer's patch in that branch.
void *prompt_result(const Prompt *prompt, const Config *config, Record *record, const char *name,
                    Dtype dtype, int each, int branch, Token pointer);
// Writes what follows the shared groups in one branch, at most count + own_count groups, and
// returns how many. A patch that the branch gives is not listed again.
int prompt_branch(const Prompt *prompt, int branch, Group *groups);
