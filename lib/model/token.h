// Tokens, and the groups that they come in: a patch's pointer, then its codes.
#pragma once

#include <stdint.h>

typedef struct {
    int16_t modality;
    int16_t slot; // 0 is the pointer, which has no code; slot n carries the n-th code
    int16_t x, y, time;
    uint16_t code;
    uint16_t sampled; // not 0 if the model drew the code, which may then have any value
} Token;

// Patches count along rows of `grid`.
static inline Token token_pointer(int modality, int time, int patch, int grid)
{
    return (Token){modality, 0, patch % grid, patch / grid, time, 0};
}

static inline int token_patch(Token token, int grid)
{
    return token.y * grid + token.x;
}

// The token that follows `token` in its group, if that group's next code is `code`.
static inline Token token_after(Token token, int code)
{
    token.slot++;
    token.code = code;
    return token;
}

// Writes a whole group and returns where the next one goes.
static inline Token *token_group(Token *out, Token pointer, const uint16_t *codes, int count)
{
    out[0] = pointer;
    for (int i = 0; i < count; i++)
        out[i + 1] = token_after(out[i], codes[i]);
    return out + count + 1;
}
