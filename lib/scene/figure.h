// Things of several bodies, built from plans.
#pragma once

#include "lib/scene/scene.h"

typedef enum {
    FIGURE_BALL,
    FIGURE_BLOCK,
    FIGURE_PACKAGE,
    FIGURE_CAN,
    FIGURE_CONE,
    FIGURE_BOTTLE,
    FIGURE_MUG,
    FIGURE_BOWL,
    FIGURE_LUMP,
    FIGURE_TOOL,
    FIGURE_CART,
    FIGURE_CHAIR,
    FIGURE_PLANT,
    FIGURE_ARM,
    FIGURE_ROPE,
    FIGURE_SHEET,
    FIGURE_ANIMAL,
    FIGURE_PERSON,
    // These fill their size exactly, and serve as fixtures.
    FIGURE_SLAB,
    FIGURE_TABLE,
    FIGURE_SHELVES,
    FIGURE_FRAME,
    FIGURE_FENCE,
    FIGURE_TREE,
    FIGURES,
} Figure;

// Adds a thing of about this half extent, with its true `extent` set and its centre at the origin.
// NULL if the scene is full.
Thing *figure_add(Scene *scene, Random *random, Figure figure, Vec size);
// Takes the last thing away again.
void figure_remove(Scene *scene);
// Whether anything can stand on it.
bool figure_is_level(Figure figure);
