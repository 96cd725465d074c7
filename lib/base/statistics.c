#include "lib/base/statistics.h"

#include "lib/base/random.h"

#include <float.h>
#include <math.h>

double mean_value(Mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}

void moments_add(Moments *moments, double value)
{
    double step = value - moments->mean;
    moments->mean += step / ++moments->count;
    moments->squares += step * (value - moments->mean);
}

double moments_error(Moments moments)
{
    return moments.count > 1 ? sqrt(moments.squares / (moments.count - 1) / moments.count) : NAN;
}

// Hoare's selection: leaves no larger value before `rank`, and no smaller one after it.
static float select_rank(float *values, ptrdiff_t count, ptrdiff_t rank)
{
    Random random = {0};
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        float pivot = values[low + random_bits(&random) % (high - low + 1)];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                float held = values[left];
                values[left++] = values[right];
                values[right--] = held;
            }
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
    return values[rank];
}

double median_of(float *values, size_t count)
{
    ptrdiff_t half = (ptrdiff_t)count / 2;
    double upper = select_rank(values, (ptrdiff_t)count, half);
    return count % 2 ? upper : (upper + select_rank(values, half, half - 1)) / 2;
}

// The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method.
static double beta_fraction(double x, double a, double b)
{
    enum { MOST_TERMS = 1 << 16 };
    double value = 1, upper = 1, lower = 0, change = 0;
    for (int term = 1; term < MOST_TERMS && fabs(change - 1) > 4 * DBL_EPSILON; term++) {
        double m = floor(term / 2.0);
        double d = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        d *= x / ((a + term - 1) * (a + term));
        lower = 1 / (1 + d * lower);
        upper = 1 + d / upper;
        change = upper * lower;
        value *= change;
    }
    return 1 / value;
}

// The regularized incomplete beta function.
static double beta_share(double x, double a, double b)
{
    double front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x));
    if (x < (a + 1) / (a + b + 2)) // where the fraction converges quickly
        return front * beta_fraction(x, a, b) / a;
    return 1 - front * beta_fraction(1 - x, b, a) / b;
}

double student_tail(double t, double freedom)
{
    return isnan(t) ? NAN : beta_share(freedom / (freedom + t * t), freedom / 2, 0.5);
}

double student_quantile(double chance, double freedom)
{
    double low = 0, high = 1;
    while (student_tail(high, freedom) > chance)
        high *= 2;
    for (int bit = 0; bit < DBL_MANT_DIG; bit++) {
        double middle = (low + high) / 2;
        *(student_tail(middle, freedom) > chance ? &low : &high) = middle;
    }
    return high;
}

double moments_reach(Moments moments)
{
    static const double OUTSIDE = 0.05;
    return moments.count > 1 ? moments_error(moments) * student_quantile(OUTSIDE, moments.count - 1)
                             : NAN;
}

void softmax(float *row, int count)
{
    float peak = row[0];
    double mass = 0;
    for (int i = 1; i < count; i++)
        peak = fmaxf(peak, row[i]);
    for (int i = 0; i < count; i++)
        mass += row[i] = expf(row[i] - peak);
    for (int i = 0; i < count; i++)
        row[i] /= (float)mass;
}
