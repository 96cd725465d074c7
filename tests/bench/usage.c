// Runs a command, and writes its wall seconds, CPU seconds and peak resident KiB to a file.
// A child's peak starts from its parent's size, so a large program cannot measure this itself.
#include "tests/bench/program.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: usage FILE COMMAND [ARGUMENT...]\n");
        return 2;
    }
    double began = now();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(1);
    }
    int status = 0;
    struct rusage usage;
    FILE *file = child > 0 && wait4(child, &status, 0, &usage) > 0 ? fopen(argv[1], "w") : NULL;
    if (!file) {
        perror("usage");
        return 1;
    }
    fprintf(file, "%f %f %ld\n", now() - began, seconds(usage.ru_utime) + seconds(usage.ru_stime),
            usage.ru_maxrss);
    return fclose(file) || status != 0;
}
