// The generator of each SceneKind. Each fills a scene that has only its ground and wall.
#pragma once

#include "lib/scene/scene.h"

void lay_out_tabletop(Scene *scene, Random *random);
void lay_out_layers(Scene *scene, Random *random);
void lay_out_slides(Scene *scene, Random *random);
void lay_out_room(Scene *scene, Random *random);
void lay_out_heap(Scene *scene, Random *random);
void lay_out_outdoors(Scene *scene, Random *random);
void lay_out_collage(Scene *scene, Random *random);
void lay_out_desk(Scene *scene, Random *random);
void lay_out_interior(Scene *scene, Random *random);
