#include "lib/prompt/pace.h"

#include <limits.h>

Pace sample_pace(const SampleSettings *settings, bool one_by_one)
{
    int usual = one_by_one && !settings->parallel ? INT_MAX : 0;
    return (Pace){{(float)settings->temperature, settings->top_k, (float)settings->top_p},
                  settings->sequential >= 0 ? settings->sequential : usual,
                  settings->parallel};
}
