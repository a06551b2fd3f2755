#include "pmp/hang/report/describe_crash.h"

#include "pmp/hang/program_frames.h"
#include "pmp/hang/report/describe_thread.h"

#include <inttypes.h>
#include <signal.h>

const char *crash_signal_name(int signal)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS"};
    return (size_t)signal < ARRAY_LEN(names) ? names[signal] : NULL;
}

const char *crash_cause_name(enum crash_cause cause)
{
    static const char *const names[] = {NULL, "fault", "raised", "sent", "kernel"};
    return names[cause];
}

static const char *explain_kernels(int signal)
{
    switch (signal) {
    case SIGSEGV:
        return "no address is recorded, as for one that no pointer can have, or a misaligned "
               "vector";
    case SIGSYS:
        return "a seccomp filter forbids the system call";
    case SIGXCPU:
        return "its limit on CPU time is used up (ulimit -t)";
    case SIGXFSZ:
        return "a file has reached its limit on size (ulimit -f)";
    default:
        return NULL;
    }
}

static const char *explain(const struct crash *crash)
{
    if (crash->is_at_bad_pc)
        return "it has called, jumped or returned to that address, which holds no code";
    if (crash->is_out_of_stack)
        return "it is at the end of its stack, which has probably overflowed";
    if (crash->cause != CRASH_FAULT)
        return crash->cause == CRASH_BY_KERNEL ? explain_kernels(crash->signal) : NULL;
    if (crash->signal == SIGSEGV)
        return crash->code == SEGV_MAPERR   ? "nothing is mapped there"
               : crash->code == SEGV_ACCERR ? "that memory is protected against this use"
                                            : NULL;
    if (crash->signal == SIGBUS && crash->code == BUS_ADRERR)
        return "a file is mapped there, and is too short or cannot be read or written";
    if (crash->signal == SIGFPE && crash->code == FPE_INTDIV)
        return "an integer was divided by zero, or the result does not fit";
    return crash->signal == SIGILL ? "the CPU refuses the instruction there" : NULL;
}

static void describe_handling(struct text *out, const struct profile *profile, stack_id interrupted,
                              stack_id whole)
{
    text_printf(out, "  it was handling a signal that it had got ");
    // A handler that is all plumbing has been passed over, so the place has been named already.
    if (stack_head(profile, interrupted) == stack_head(profile, whole))
        text_printf(out, "there");
    else
        describe_place_after(out, "in ", profile, interrupted);
    text_printf(out, "\n");
}

void describe_crash(struct text *out, const struct snapshot *snapshot)
{
    const struct crash *crash = &snapshot->crash;
    const struct snapshot_thread *thread = snapshot_thread(snapshot, crash->tid);
    if (!crash->signal || !thread)
        return;
    text_printf(out, "Crash: ");
    describe_thread(out, snapshot, thread, false);
    text_printf(out, " got %s", crash_signal_name(crash->signal) ?: "a signal");
    if (crash->cause == CRASH_FAULT)
        text_printf(out, " at address 0x%" PRIx64, crash->addr);
    else if (crash->cause == CRASH_RAISED)
        text_printf(out, " from its own process");
    else if (crash->cause == CRASH_SENT && crash->sender)
        text_printf(out, " from pid %d", crash->sender);
    else if (crash->cause == CRASH_SENT)
        text_printf(out, " from outside its pid namespace");
    if (thread->stack && profile_leaf(snapshot->profile, thread->stack)->kind != FRAME_LABEL) {
        text_printf(out, " in ");
        describe_place(out, snapshot->profile, thread->stack);
    }
    text_printf(out, ".\n");
    if (explain(crash))
        text_printf(out, "  %s\n", explain(crash));
    if (crash->interrupted)
        describe_handling(out, snapshot->profile, crash->interrupted, thread->stack);
    if (crash->message)
        text_printf(out, "  libc said: %s\n", snapshot_text(snapshot, crash->message));
}
