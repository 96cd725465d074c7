// The named shapes of model. psi-model(1) lists their sizes.
#pragma once

#include "lib/model/config.h"

// In the order of PRESET_CHOICES, so that an OPTION_CHOICE gives one.
typedef enum {
    PRESET_MICRO,
    PRESET_TINY,
    PRESET_SMALL,
    PRESET_STARTER,
    PRESET_100M,
    PRESET_1B,
    PRESET_7B,
    PRESET_PHOTO,
    PRESET_MATCHER
} Preset;
#define PRESET_CHOICES "micro|tiny|small|starter|100m|1b|7b|photo|matcher"

// With the modalities rgb, flow and camera; for photo features, flow and depth; and for matcher
// features and flow. It has no origin.
Config preset_config(Preset preset);
// One of the modalities that psi knows by name, for a model of so many frames, but without the size
// of its nets. False if there is none of that name.
bool preset_modality(Modality *modality, const char *name, int frames);
