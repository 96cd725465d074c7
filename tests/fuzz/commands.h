// The fuzzers run the real tools, inside their own process. An input's first byte chooses one of
// the command lines that seeds.py has listed, and the rest is what that command reads.
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

void commands_enrol(const char *name, int (*entry)(int argc, char **argv));

// At a word's end, FILE stands for a file that holds the bytes, and TEXT for the bytes themselves.
// Aborts if the tool fails without a cause, or ends with a status that psi(7) does not list.
void commands_run(uint8_t choice, const void *bytes, size_t size);

// Aborts, so that the fuzzer keeps the input.
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())
