// Erlang's and Elixir's BEAM.
#include "pmp/arch/code.h"
#include "pmp/runtime/beam/processes.h"
#include "pmp/runtime/beam/reader.h"
#include "pmp/runtime/rows.h"

// An Erlang process starts with no frame pointer, and a return address that no call has left.
static struct runtime_step step(const struct runtime_frame *frame)
{
    const struct registers *registers = &frame->registers;
    bool is_root = frame->is_return && registers_has(registers, REGISTER_FP) &&
                   !registers->value[REGISTER_FP] &&
                   !code_follows_call(target_code(frame->target), registers->value[REGISTER_PC]);
    return (struct runtime_step){.kind = is_root ? STEP_NONE_AT_ROOT : STEP_UNKNOWN};
}

// "$lists:map/2", and "$lists:map/2-CodeInfoPrologue" for its first instructions.
static bool parse_map_name(char *name, struct text *buffer, struct source_frame *frame)
{
    (void)buffer;
    if (name[0] != '$' || !name[1])
        return false;
    static const char prologue[] = "-CodeInfoPrologue";
    if (text_ends_with(name, prologue))
        name[strlen(name) - strlen(prologue)] = '\0';
    frame->function = name + 1;
    return true;
}

const struct runtime erlang_runtime = {
    .name = "Erlang",
    .frames_module = "[erlang]",
    .kind = RUNTIME_JIT,
    .modules = PATTERNS("beam.smp", "beam.*.smp"),
    .steps[TURN_LAST] = step,
    .plumbing.functions = PATTERNS("ethr_*", "erts_tse_*wait", "wait__", "global::*", "gen:*",
                                   "gen_*:call/*", "timer:sleep/1"),
    .waits.housekeeping_threads = PATTERNS("*"),
    .frames = &erlang_frame_reader,
    .tasks = &erlang_task_reader,
    .parse_map_name = parse_map_name,
    .advice = "Erlang frames have no names; start erl with +JPperf true",
};
