// HotSpot.
#include "pmp/arch/hotspot.h"
#include "pmp/runtime/hotspot/reader.h"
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
    .frames_module = "[java]",
    .kind = RUNTIME_JIT,
    .modules = PATTERNS("libjvm.so", "java"),
    .plumbing.functions =
        PATTERNS("os::PlatformEvent::park*", "PlatformEvent::park*", "os::PlatformMonitor::wait",
                 "PlatformMonitor::wait", "Parker::park", "Monitor::wait*", "PosixSemaphore::*wait",
                 "os::sleep", "JavaThread::sleep*", "JVM_*", "Unsafe_Park", "ObjectMonitor::*",
                 "*Synchronizer::*enter", "*Synchronizer::wait", "*Synchronizer::inflate*",
                 "InterpreterRuntime::monitorenter*", "SharedRuntime::*monitor_*",
                 "Runtime1::monitorenter", "JavaMain", "invoke*MainWith*Args", "Java_java_*",
                 "Java_sun_*", "java.*", "jdk.internal.*", "sun.*"),
    .plumbing.modules = PATTERNS("libnio.so", "libnet.so", "libjava.so"),
    .waits.signs =
        FUTEX_SIGNS({"ObjectMonitor::[Ee]nter*", USE_LOCK, LAYER_LANGUAGE},
                    {"ObjectMonitor::[Rr]eenter*", USE_LOCK, LAYER_LANGUAGE},
                    {"java.util.concurrent.locks.Reentrant*Lock.lock*", USE_LOCK, LAYER_LANGUAGE}),
    // A core names no thread, but only the JVM's own have none of the program's frames.
    .waits.housekeeping_threads =
        PATTERNS("", "VM *", "GC Thread#*", "G1 *", "Z[A-Z]*", "Shenandoah*", "RuntimeWorker#*",
                 "C[12] CompilerThre*", "Reference Handl*", "Finalizer", "Common-Cleaner",
                 "Cleaner-*", "Signal Dispatch*", "Service Thread", "Monitor Deflati*",
                 "Sweeper thread", "Notification Th*", "Attach Listener", "StrDedup*"),
    .waits.housekeeping_functions =
        PATTERNS("Threads::destroy_vm", "CallJavaMainInNewThread", "ContinueInNewThread*"),
    .steps[TURN_FIRST] = step_from_interpreter,
    .frames = &java_frame_reader,
    .interpreter.functions =
        PATTERNS("JavaCalls::call*", "jni_invoke_*static", "jni_Call*Method*", "thread_entry",
                 "thread_native_entry", "Thread::call_run", "JavaThread::run",
                 "JavaThread::thread_main_inner*", "ThreadJavaMain"),
    .parse_map_name = parse_map_name,
    .advice = "Java frames have no names; start java with -XX:+PreserveFramePointer, and run "
              "`jcmd PID Compiler.perfmap` before the recording ends",
};
