// The files of torch.save. After a first byte of 0 an input is a whole one, and after any other a
// pickle over the storages of a fixture, which spares the search the archive's checksums.
#include "tests/fuzz/commands.h"

#include "lib/import/torch.h"

#include <sys/mman.h>
#include <unistd.h>

enum { MOST_VALUES = 1 << 16, MOST_ITEMS = 256 };

static void read_items(TorchFile *file, const Pickled *dict)
{
    static float values[MOST_VALUES];
    for (size_t i = 0; i < MOST_ITEMS && pickled_item(dict, i); i++) {
        TorchTensor tensor;
        int64_t integer = 0, count = 1;
        if (torch_integer(dict->items[i], &integer) ||
            torch_describe(file, dict->items[i], &tensor) < 0)
            continue;
        for (int axis = 0; axis < tensor.rank; axis++)
            count *= tensor.shape[axis];
        REQUIRE(count > MOST_VALUES || torch_read(file, &tensor, values) == 0 || *error_text());
    }
}

static const char *store(Arena *arena, const uint8_t *bytes, size_t size)
{
    static int descriptor;
    descriptor = descriptor ? descriptor : memfd_create("input", 0);
    REQUIRE(!ftruncate(descriptor, 0) && pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    return arena_printf(arena, "/proc/self/fd/%d", descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    SCRATCH(arena);
    SCOPED(torch_close) TorchFile file = {0};
    if (!size ||
        torch_open(&file, *input ? "network.pt" : store(&arena, input + 1, size - 1)) < 0) {
        REQUIRE(!size || !*input);
        return 0;
    }
    const Pickled *root = *input ? pickle_parse(&arena, input + 1, size - 1) : file.root;
    read_items(&file, root);
    read_items(&file, pickled_find(root, "weights"));
    return 0;
}
