// Makes vkmark's scenes the same on every run, and photographs each of them.
//
// Preloaded, this gives vkmark's own code a clock that counts its readings. In each scene it stands
// still, steps once, and stands still until the frame must have reached the screen. Then the
// screen's file, $SCREEN, is copied to $SCREEN.N, and a leap ends the scene.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

enum { STEP_READING = 4, READINGS_PER_SCENE = 14, LEAP_SECONDS = 100 };

static void photograph(int scene) {
    const char *screen = getenv("SCREEN");
    char name[4096];
    if (!screen)
        abort();
    snprintf(name, sizeof name, "%s.%d", screen, scene);
    int from = open(screen, O_RDONLY), to = creat(name, 0644);
    while (sendfile(to, from, NULL, 1 << 30) > 0) {}
    close(from);
    close(to);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    static int readings;
    Dl_info caller;
    if (!dladdr(__builtin_return_address(0), &caller) || strcmp(basename(caller.dli_fname), "vkmark")) {
        int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
        return real(clock, now);
    }
    int scene = readings / READINGS_PER_SCENE, reading = readings % READINGS_PER_SCENE;
    readings++;
    if (scene > 0 && reading == 0)
        photograph(scene - 1);
    *now = (struct timespec){.tv_sec = 1 + scene * LEAP_SECONDS + (reading >= STEP_READING)};
    return 0;
}
