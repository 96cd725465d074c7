// Reading the JSON Lines of psi-eval back.
#pragma once

#include "lib/base/error.h"

#include <jansson.h>

// Makes `run`, an empty object, take each clip's key to its scores. `settings`, unless it is NULL,
// gets the first clip's. "-" is standard input.
MUST_CHECK int run_read(const char *path, json_t *run, json_t *settings);
// Fails if the other run lacks any of this one's clips.
MUST_CHECK int run_check_keys(json_t *run, const json_t *other, const char *other_path);
