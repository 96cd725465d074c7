#include "lib/image/size.h"

#include "lib/base/limit.h"

#include <math.h>
#include <stdlib.h>

static const char *scan_side(const char *text, int *side)
{
    char *end = NULL;
    long number = strtol(text, &end, 10);
    *side = (int)number;
    return number >= 1 && number <= LIMIT_SIDE ? end : NULL;
}

int scaling_parse(Scaling *scaling, const char *text)
{
    Size size = {0};
    const char *end = scan_side(text, &size.width);
    if (end && *end == 'x')
        end = scan_side(end + 1, &size.height);
    if (!end || *end)
        return FAIL("'%s' is not N or WxH, with sides from 1 to %d", text, LIMIT_SIDE);
    if (size.height)
        scaling->size = size;
    else
        scaling->short_side = size.width;
    return 0;
}

int scaling_apply(Scaling scaling, Size from, Size *to)
{
    *to = scaling.size.width ? scaling.size : from;
    if (!scaling.short_side)
        return 0;
    double scale = scaling.short_side / fmin(from.width, from.height);
    *to = (Size){(int)lround(from.width * scale), (int)lround(from.height * scale)};
    if (to->width > LIMIT_SIDE || to->height > LIMIT_SIDE)
        return FAIL("scaled to %dx%d, it would be past the limit of %d pixels a side", to->width,
                    to->height, LIMIT_SIDE);
    return 0;
}
