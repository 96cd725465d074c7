// A course is a learner together with how it is taught: what it keeps of a record, how examples
// become its batches, and the settings that suit it. Each kind embeds a Course as its first member.
#pragma once

#include "lib/loop/feed.h"
#include "lib/loop/optimizer.h"
#include "lib/model/write.h"
#include "lib/train/learner.h"

typedef struct Course Course;

typedef struct {
    // As Supply.keep. It runs on the feed's threads, so it must change nothing in the course.
    int (*keep)(void *course, const Record *record, Record *kept);
    // Copies an example into the batch that is being gathered.
    int (*add)(Course *course, const Example *example);
    // That batch, for the learner, or NULL if it is empty. The next `add` begins another.
    const void *(*take)(Course *course);
    // Replaces the learner, before it starts, by one that trades time for memory. May be NULL.
    int (*economise)(Course *course);
    // Adds the tensors that a model file needs beside the learner's.
    int (*complete)(Course *course, TensorList *list);
    void (*close)(Course *course); // frees the learner and the course
} CourseMethods;

struct Course {
    const CourseMethods *methods;
    Learner *learner;
    Config config; // of the model files that it leaves

    const char *example_name, *item_name; // plurals, such as "sequences" and "tokens"
    size_t length;                        // the most items in an example

    // Defaults.
    int cpu_batch, gpu_batch; // examples in a step: in all, and for each GPU
    OptimizerKind optimizer;
    Rule rules[ROLES]; // for AdamW
    Rule muon;         // in place of rules[ROLE_MATRIX]
    int full_batch;    // below this, rates fall with the square root of the batch
};
