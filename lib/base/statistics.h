// Means, medians and Student's t.
#pragma once

#include <stddef.h>

// A weighted mean, or any other ratio of sums. NaN while the weight is zero.
typedef struct {
    double sum, weight;
} Mean;

static inline void mean_add(Mean *mean, double value)
{
    mean->sum += value;
    mean->weight++;
}

double mean_value(Mean mean);

// A sample's size, mean and squared deviations, kept by Welford's method.
typedef struct {
    double count, mean, squares;
} Moments;

void moments_add(Moments *moments, double value);
// The standard error of the mean. NaN with fewer than two values.
double moments_error(Moments moments);
// How far the mean's 95% interval reaches each way, likewise.
double moments_reach(Moments moments);

// Reorders the values, of which there is at least one and none is NaN.
double median_of(float *values, size_t count);

// The chance that |T| is at least |t|, and the t at which that chance is `chance`.
double student_tail(double t, double freedom);
double student_quantile(double chance, double freedom);
// Turns logits into probabilities.
void softmax(float *row, int count);
