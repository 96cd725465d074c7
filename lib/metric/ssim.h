// Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004).
#pragma once

#include "lib/image/view.h"

// Of two byte pictures of one shape: the mean over channels, and over every place where the
// Gaussian window of 11 by 11 fits. NaN if it fits nowhere.
MUST_CHECK int ssim_of(Picture a, Picture b, double *ssim);
