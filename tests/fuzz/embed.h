// Comes before a tool's source, and makes the tool a function that a fuzzer can call again and
// again. The tool's variables go to sections of their own, which are put back before each call.
#pragma once

#include "tests/fuzz/commands.h"

#define main embedded_main
static int embedded_main(int argc, char **argv);

__attribute__((constructor)) static void enrol(void)
{
    commands_enrol(TOOL_NAME, embedded_main);
}

#pragma clang section data = "tool_data" bss = "tool_bss"
