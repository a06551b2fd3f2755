// HotSpot.
#include "pmp/arch/hotspot.h"
#include "pmp/runtime/rows.h"

static struct runtime_step step_from_interpreter(const struct runtime_frame *frame)
{
    struct runtime_step step = {.kind = STEP_UNKNOWN};
    if (hotspot_interpreter_layout(&frame->registers, target_code(frame->target), frame->stack,
                                   &step.layout))
        step.kind = STEP_BY_LAYOUT;
    return step;
}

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
    .steps[TURN_FIRST] = step_from_interpreter,
    .parse_map_name = parse_map_name,
    .advice = "Java frames have no names; start java with -XX:+PreserveFramePointer, and run "
              "`jcmd PID Compiler.perfmap` before the recording ends",
};
