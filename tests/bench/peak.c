// `peak COMMAND...` runs it, and prints on standard error its seconds and its peak resident bytes.
// A child's peak starts from its parent's, so a program as large as PyTorch cannot measure this.
#include "tests/bench/program.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    enum { KIB = 1024, NOT_RUN = 127 };
    double began = now();
    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(NOT_RUN);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return NOT_RUN;
    fprintf(stderr, "%g %ld\n", now() - began, usage.ru_maxrss * KIB);
    return status != 0;
}
