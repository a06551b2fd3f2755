// HotSpot.
#include "pmp/runtime/rows.h"

// "long app.Main.work(int, java.lang.String)"
static bool parse_map_name(char *name, struct text *buffer, struct source_frame *frame)
{
    (void)buffer;
    char *space = strchr(name, ' '), *arguments = strchr(name, '(');
    if (!space || !arguments || arguments < space || !text_ends_with(name, ")") ||
        memchr(space + 1, ' ', arguments - space - 1) || !memchr(space, '.', arguments - space))
        return false;
    *arguments = '\0';
    frame->function = space + 1;
    return true;
}

const struct runtime java_runtime = {
    .name = "Java",
    .kind = RUNTIME_JIT,
    .modules = PATTERNS("libjvm.so", "java"),
    .plumbing.functions = PATTERNS("os::PlatformEvent::park*", "PlatformEvent::park*",
                                   "os::PlatformMonitor::wait", "PlatformMonitor::wait",
                                   "Parker::park", "Monitor::wait*", "PosixSemaphore::*wait"),
    .waits.signs = FUTEX_SIGNS({"ObjectMonitor::[Ee]nter*", USE_LOCK, LAYER_LANGUAGE}),
    .parse_map_name = parse_map_name,
    .advice = "Java frames have no names; start java with -XX:+PreserveFramePointer, and run "
              "`jcmd PID Compiler.perfmap` before the recording ends",
};
