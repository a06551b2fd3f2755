// language_stepper PID TID STEPS: runs a thread one instruction at a time, and walks its stack at
// each, as a snapshot would, and then a stop if need be. It passes over calls into native code. It
// prints "ready" once it holds the thread. At the end it prints the stacks of the language's frames
// in folded form, each after the first pc at which it was seen.
#include "collapse/base/hash.h"
#include "pmp/target/live.h"
#include "pmp/trace/perf_timer.h"
#include "pmp/unwind/unwinder.h"
#include "tests/support/single_step.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

enum { LONGEST_INSTRUCTION = 15 };

struct seen_stack {
    char *line;
    uint64_t first_pc;
    long count;
};

struct stepper {
    struct live_target live;
    struct address_space space;
    struct languages languages;
    struct unwinder *unwinder;
    struct text line;
    uint64_t last_pc; // 0 unless that was in the language's code
    VEC(struct seen_stack) seen;
    struct int_map place_by_hash;
};

static void count_stack(struct stepper *it, const struct stack *stack, uint64_t pc)
{
    text_clear(&it->line);
    text_printf(&it->line, "thread%s", stack->end == STACK_COMPLETE ? "" : ";[truncated]");
    for (size_t i = stack->frames.len; i-- > 0;)
        if (stack->frames.data[i].named)
            text_printf(&it->line, ";%s", stack->frames.data[i].named->function);
    uint64_t hash = hash_bytes(it->line.data, it->line.len);
    if (!int_map_get(&it->place_by_hash, hash)) {
        vec_push(&it->seen, (struct seen_stack){mem_strdup(it->line.data), pc, 0});
        int_map_set(&it->place_by_hash, hash, it->seen.len);
    }
    it->seen.data[int_map_get(&it->place_by_hash, hash) - 1].count++;
}

// Returns where the native function that it has just entered returns to; or 0.
static uint64_t walk(struct stepper *it, pid_t tid)
{
    static uint8_t copy[SNAPSHOT_STACK_SIZE];
    const struct target *target = &it->live.target;
    kernel_registers set = read_register_set(tid);
    struct registers registers =
        cpu_state_decode(&set, sizeof(set), (struct cpu_extras){0}).registers;
    uint64_t sp = registers.value[REGISTER_SP], pc = registers.value[REGISTER_PC], top;
    struct stack_memory memory;
    struct stack_copy copied = {sp, {copy, target_read(target, sp, copy, sizeof(copy))}};
    stack_memory_init(&memory, copied);
    struct walk_subject subject = {target, &it->space, &it->languages, tid};
    const struct stack *stack = unwinder_walk(it->unwinder, subject, &registers, &memory);
    if (stack->end == STACK_NEEDS_STILLNESS) {
        stack_memory_init_held(&memory, copied, target);
        stack = unwinder_walk(it->unwinder, subject, &registers, &memory);
    }
    count_stack(it, stack, pc);
    const struct stack_frame *leaf = stack->frames.len ? stack->frames.data : NULL;
    bool is_native = leaf && !leaf->named && *leaf->object->path == '/';
    if (!registers_link(&registers, &top))
        memcpy(&top, copy, sizeof(top));
    bool was_called = it->last_pc && top - it->last_pc <= LONGEST_INSTRUCTION;
    it->last_pc = is_native ? 0 : pc;
    unwinder_catch_up(it->unwinder);
    return is_native && was_called ? top : 0;
}

// Passes on the signals that the thread gets meanwhile.
static bool run_to_trap(pid_t tid, enum __ptrace_request how)
{
    int status;
    for (long signal = 0; signal != SIGTRAP; signal = WSTOPSIG(status))
        if (ptrace(how, tid, NULL, signal) || waitpid(tid, &status, __WALL) != tid ||
            !WIFSTOPPED(status))
            return false;
    return true;
}

// Where the machine has no breakpoints, it steps through the call.
static bool pass_over_call(pid_t tid, uint64_t return_addr)
{
#ifdef __x86_64__
    // Code that saves and restores the flags during a step has made the trap flag its own.
    enum { TRAP_FLAG = 0x100 };
    kernel_registers set = read_register_set(tid);
    set.eflags &= ~TRAP_FLAG;
    write_register_set(tid, set);
#endif

    struct perf_timer breakpoint;
    bool is_set = !perf_timer_open_breakpoint(&breakpoint, tid, SIGTRAP, return_addr, 0) &&
                  perf_timer_arm(&breakpoint);
    bool has_stopped = run_to_trap(tid, is_set ? PTRACE_CONT : PTRACE_SINGLESTEP);
    perf_timer_close(&breakpoint);
    return has_stopped;
}

// Returns how many steps it could not make.
static long step(struct stepper *it, pid_t tid, long steps)
{
    for (; steps > 0; steps--) {
        pass_exclusive_store(tid);
        uint64_t return_addr = walk(it, tid);
        if (!(return_addr ? pass_over_call(tid, return_addr) : run_to_trap(tid, PTRACE_SINGLESTEP)))
            break;
    }
    return steps;
}

int main(int argc, char **argv)
{
    pid_t tid = argc == 4 ? atoi(argv[2]) : 0;
    if (!tid || ptrace(PTRACE_SEIZE, tid, NULL, NULL) ||
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) || waitpid(tid, NULL, __WALL) != tid)
        return 2;
    // Static, so that what it holds is still in reach at the end.
    static struct stepper it;
    it.live = live_target(atoi(argv[1]), tid);
    it.unwinder = unwinder_create((struct debug_search){.root_fd = -1}, 1000);
    address_space_init(&it.space, object_store_create(100, NULL), it.live.target.page_size);
    address_space_update(&it.space, &it.live.target, SPACE_OTHER_PROGRAM);
    languages_update(&it.languages, &it.space, &it.live.target, notes_create());
    printf("ready\n");
    fflush(stdout);

    long left = step(&it, tid, atol(argv[3]));
    ptrace(PTRACE_DETACH, tid, NULL, NULL);
    vec_each(stack, &it.seen)
        printf("%" PRIx64 " %s %ld\n", stack->first_pc, stack->line, stack->count);
    return left != 0;
}
