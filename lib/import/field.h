// Readings of an outside file as one of the known fields.
#pragma once

#include "lib/import/table.h"

// Start with `file` open, `depth_scale` set and the rest zeroed.
typedef struct {
    OutsideFile file;
    double depth_scale;   // whole-number depth values in a metre
    Table table;          // if the file is one
    Array array;          // the result, in any dtype, for all the frames that the file describes
    const double *stamps; // [N]: the times of a camera's poses, if it has them and they rise
    bool open_ended;      // frames past the array's end are unknown, and no error
} Reading;

// Each sets `array` to the shape given, where N counts frames or the steps between them.
MUST_CHECK int read_any(Reading *reading);        // as stored
MUST_CHECK int read_flow(Reading *reading);       // [N,H,W,2]
MUST_CHECK int read_depth(Reading *reading);      // [H,W]
MUST_CHECK int read_motion(Reading *reading);     // [H,W]
MUST_CHECK int read_segments(Reading *reading);   // [objects,H,W]
MUST_CHECK int read_points(Reading *reading);     // [P,2] or [P,3]
MUST_CHECK int read_pokes(Reading *reading);      // [P,K,4]
MUST_CHECK int read_intrinsics(Reading *reading); // [4]
MUST_CHECK int read_actions(Reading *reading);    // [N,A]
MUST_CHECK int read_tracks(Reading *reading);     // [P,N,2]
MUST_CHECK int read_visible(Reading *reading);    // [P,N]
MUST_CHECK int read_camera(Reading *reading);     // f64 [N,3,4]: each frame's pose in the world

// The pose of camera `to` in camera `from`, as tx,ty,tz,rx,ry,rz. They count the rows of
// read_camera's array, and may fall between two.
void camera_step(const Array *poses, double from, double to, float *step);

// For the readers themselves.

// Says what the file holds and what was `wanted`. Returns -1.
int reading_mismatch(const Reading *reading, const char *wanted);
// Gives `array` a new axis of size 1 before `axis`.
void reading_add_axis(Reading *reading, int axis);
// A table's rows stand for frames in turn, so any column of frame numbers must agree.
MUST_CHECK int reading_check_order(const Reading *reading);

#define FRAME_COLUMN "frame|frameid|frameindex|frameidx|frameno|framenumber"
#define X_COLUMN "x|xpx|xpixel|xcoord|xcoordinate|u"
#define Y_COLUMN "y|ypx|ypixel|ycoord|ycoordinate|v"
