// Tables, .flo, PFM, EXR, TIFF, depth video, .npy and .npz files, files of scores, layouts and the
// values of options.
#include "tests/fuzz/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (size)
        commands_run(input[0], input + 1, size - 1);
    return 0;
}
