// stepper PROGRAM: runs a program one instruction at a time, keeps its true stack from the calls
// that it sees, and compares pmp's walk with that at every instruction. It prints a line for each
// walk that is wrong, and then the totals. With SHOW_MARKED set, it prints the truncated ones too.
#include "pmp/target/live.h"
#include "pmp/unwind/unwinder.h"
#include "tests/support/single_step.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

struct call {
    uint64_t sp, return_addr; // both as the caller has them afterwards
};

struct stepper {
    struct live_target live;
    struct address_space space;
    struct unwinder *unwinder;
    VEC(struct call) calls; // outermost first
    long whole, marked, wrong;
    size_t most_omitted; // outermost calls that a whole stack has left out
};

// A call is known by its effect, so that this owes nothing to pmp's decoder.
static void note_step(struct stepper *it, const struct registers *before,
                      const struct registers *after)
{
    uint64_t sp = after->value[REGISTER_SP], pc = before->value[REGISTER_PC], word;
#ifdef __aarch64__
    const uint32_t br_x30 = 0xd61f03c0;
    uint32_t instruction = 0;
    target_read(&it->live.target, pc, &instruction, sizeof(instruction));
    const struct call *last = it->calls.len ? vec_last(&it->calls) : NULL;
    if (last && last->sp == sp && last->return_addr == after->value[REGISTER_PC])
        it->calls.len--;
    // That is how longjmp leaves.
    while (instruction == br_x30 && it->calls.len && vec_last(&it->calls)->sp <= sp)
        it->calls.len--;
    if (registers_link(after, &word) && word == pc + 4 && after->value[REGISTER_PC] != word)
        vec_push(&it->calls, (struct call){sp, word});
#else
    enum { LONGEST_INSTRUCTION = 15 };
    while (it->calls.len && vec_last(&it->calls)->sp - sizeof(word) < sp)
        it->calls.len--;
    if (sp + sizeof(word) == before->value[REGISTER_SP] &&
        target_read(&it->live.target, sp, &word, sizeof(word)) == sizeof(word) && word > pc &&
        word <= pc + LONGEST_INSTRUCTION)
        vec_push(&it->calls, (struct call){sp + sizeof(word), word});
#endif
}

static bool is_inner_part(const struct stepper *it, const struct stack *stack)
{
    if (!stack->frames.len || stack->frames.len > it->calls.len + 1)
        return false;
    for (size_t depth = 1; depth < stack->frames.len; depth++) {
        const struct call *call = &it->calls.data[it->calls.len - depth];
        const struct stack_frame *frame = &stack->frames.data[depth];
        // Files are loaded at whole pages.
        if (frame->sp != call->sp || (call->return_addr - 1 - frame->address) % it->space.page_size)
            return false;
    }
    return true;
}

static void print_stack(const char *verdict, const struct stack *stack)
{
    printf("%s:", verdict);
    vec_each(frame, &stack->frames)
        printf(" %s+0x%" PRIx64, path_basename(frame->object->path), frame->address);
    printf("\n");
}

static void compare(struct stepper *it, const struct registers *registers,
                    struct stack_memory *memory)
{
    const struct stack *stack =
        unwinder_walk(it->unwinder, (struct walk_subject){&it->live.target, .space = &it->space},
                      registers, memory);
    if (!is_inner_part(it, stack)) {
        it->wrong++;
        print_stack("wrong", stack);
    } else if (stack->end == STACK_COMPLETE) {
        it->whole++;
        it->most_omitted = MAX(it->most_omitted, it->calls.len + 1 - stack->frames.len);
    } else {
        it->marked++;
        if (getenv("SHOW_MARKED"))
            print_stack("marked", stack);
    }
}

// As a stop sees the thread, and as a snapshot does.
static void compare_both_ways(struct stepper *it, const struct registers *registers)
{
    static uint8_t copy[1 << 16];
    const struct target *target = &it->live.target;
    uint64_t sp = registers->value[REGISTER_SP];
    struct stack_memory memory;
    stack_memory_init_held(&memory, (struct stack_copy){0}, target);
    compare(it, registers, &memory);
    unwinder_catch_up(it->unwinder);
    size_t size = target_read(target, sp, copy, MIN(sizeof(copy), it->space.start.initial_sp - sp));
    stack_memory_init(&memory, (struct stack_copy){sp, {copy, size}});
    compare(it, registers, &memory);
}

static struct registers read_registers(const struct live_target *live)
{
    pid_t pid = live->tid;
    struct code_reader memory = target_code(&live->target);
    kernel_registers set = read_register_set(pid);
    struct registers registers =
        cpu_state_decode(&set, sizeof(set), (struct cpu_extras){0}).registers;
    registers.in_syscall |= code_follows_syscall(memory, registers.value[REGISTER_PC]);
    return registers;
}

// Returns its wait status.
static int step_to_the_end(struct stepper *it, pid_t pid)
{
    struct registers before = {0};
    int status = -1;
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP) {
        pass_exclusive_store(pid);
        struct registers now = read_registers(&it->live);
        if (!before.known || now.in_syscall)
            address_space_update(&it->space, &it->live.target, SPACE_OTHER_PROGRAM);
        note_step(it, &before, &now);
        compare_both_ways(it, &now);
        before = now;
        ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
    }
    return status;
}

int main(int argc, char **argv)
{
    pid_t pid = argc > 1 ? fork() : -1;
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execve(argv[1], argv + 1, (char *[]){NULL});
    }
    if (pid <= 0)
        return 2;
    struct object_store *store = object_store_create(100, NULL);
    struct stepper it = {.live = live_target(pid, pid),
                         .unwinder = unwinder_create((struct debug_search){.root_fd = -1}, 1000)};
    address_space_init(&it.space, store, it.live.target.page_size);
    int status = step_to_the_end(&it, pid);
    if (WIFSTOPPED(status))
        kill(pid, SIGKILL);
    printf("whole %ld marked %ld wrong %ld omitted %zu\n", it.whole, it.marked, it.wrong,
           it.most_omitted);
    unwinder_destroy(it.unwinder);
    address_space_deinit(&it.space);
    object_store_destroy(store);
    vec_deinit(&it.calls);
    return status != 0;
}
