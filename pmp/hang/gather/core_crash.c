#include "pmp/hang/gather/core_crash.h"

#include "pmp/object/exports.h"

#include <signal.h>

// glibc keeps the text of a failed assertion, or of its own complaint, after a 32-bit size.
static string_id read_abort_message(struct core_reading *reading)
{
    const struct target *target = &reading->core->target;
    struct address_space *space = &reading->program.space;
    vec_each(mapping, &space->mappings) {
        if (!address_space_find(space, mapping->start)->has_bias)
            continue;
        struct exports exports = exports_open(mapping->object->elf);
        uint64_t elf_vaddr = exports_find(&exports, "__abort_msg").elf_vaddr, addr = 0;
        if (!elf_vaddr && !elf_file_segment(mapping->object->elf, PT_INTERP) && mapping->is_program)
            elf_vaddr = exports_find_hidden(&exports, "__abort_msg").elf_vaddr;
        if (!elf_vaddr ||
            !target_read_all(target, elf_vaddr + mapping->bias, &addr, sizeof(addr)) || !addr)
            continue;
        char text[1024] = "";
        target_read(target, addr + sizeof(uint32_t), text, sizeof(text) - 1);
        for (size_t len = strlen(text); len && text[len - 1] == '\n';)
            text[--len] = '\0';
        return snapshot_string(reading->snapshot, text);
    }
    return 0;
}

static enum crash_cause cause_of(const struct core_reading *reading, struct core_signal signal)
{
    bool can_be_fault = signal.number == SIGSEGV || signal.number == SIGBUS ||
                        signal.number == SIGILL || signal.number == SIGFPE;
    if (!signal.has_details)
        return CRASH_UNEXPLAINED;
    if (signal.code > 0)
        return can_be_fault && signal.code != SI_KERNEL ? CRASH_FAULT : CRASH_BY_KERNEL;
    if (signal.code != SI_USER && signal.code != SI_TKILL && signal.code != SI_QUEUE)
        return CRASH_UNEXPLAINED;
    bool is_own = signal.sender == reading->core->file->notes.pid ||
                  int_map_get(&reading->tid_by_inner, signal.sender);
    // The kernel sends this one in the process's own name.
    if (is_own && signal.number == SIGXFSZ && signal.code == SI_USER)
        return CRASH_BY_KERNEL;
    return is_own ? CRASH_RAISED : CRASH_SENT;
}

static bool is_usable(const struct core_file *core, uint64_t addr)
{
    const struct core_segment *segment = core_file_segment(core, addr);
    return segment && segment->is_readable;
}

// A function may move the stack pointer before or after it touches its frame. And if a handler's
// frame does not fit either, the kernel sends a signal that has no address.
static bool is_out_of_stack(const struct core_file *core, const struct crash *crash, uint64_t sp)
{
    enum { NEAR = 4096 };
    if (crash->cause == CRASH_BY_KERNEL)
        return !is_usable(core, sp) || !is_usable(core, sp - NEAR);
    return crash->cause == CRASH_FAULT &&
           (crash->addr < sp ? sp - crash->addr <= NEAR : !is_usable(core, sp));
}

struct crash core_crash_read(struct core_reading *reading)
{
    const struct core_file *core = reading->core->file;
    struct core_signal signal = core->notes.signal;
    if (!signal.number)
        return (struct crash){0};
    const struct core_thread *thread = &core->notes.threads.data[0];
    const uint64_t *registers = thread->cpu.registers.value;
    struct crash crash = {signal.number, thread->tid, cause_of(reading, signal),
                          .code = signal.code};
    crash.addr = crash.cause == CRASH_FAULT ? signal.addr : 0;
    crash.sender = crash.cause == CRASH_SENT ? signal.sender : 0;
    if (crash.signal == SIGSEGV) {
        crash.is_at_bad_pc = crash.cause == CRASH_FAULT && crash.addr == registers[REGISTER_PC];
        crash.is_out_of_stack = is_out_of_stack(core, &crash, registers[REGISTER_SP]);
    }
    if (crash.signal == SIGABRT && crash.cause != CRASH_SENT)
        crash.message = read_abort_message(reading);
    return crash;
}
