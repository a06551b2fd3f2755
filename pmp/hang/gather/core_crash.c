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
    return is_own ? CRASH_RAISED : CRASH_SENT;
}

struct crash core_crash_read(struct core_reading *reading)
{
    const struct core_notes *notes = &reading->core->file->notes;
    if (!notes->signal.number)
        return (struct crash){0};
    struct crash crash = {.signal = notes->signal.number,
                          .tid = notes->threads.data[0].tid,
                          .cause = cause_of(reading, notes->signal),
                          .code = notes->signal.code,
                          .pc = notes->threads.data[0].cpu.registers.value[REGISTER_PC],
                          .sp = notes->threads.data[0].cpu.registers.value[REGISTER_SP]};
    crash.addr = crash.cause == CRASH_FAULT ? notes->signal.addr : 0;
    crash.sender = crash.cause == CRASH_SENT ? notes->signal.sender : 0;
    if (crash.signal == SIGABRT && crash.cause != CRASH_SENT)
        crash.message = read_abort_message(reading);
    return crash;
}
