// Node, and its V8.
#include "pmp/arch/code.h"
#include "pmp/runtime/rows.h"
#include "pmp/runtime/v8/reader.h"

// The handler of a bytecode or of an inline cache has no frame unless it calls, and ends by jumping
// to the next.
static struct runtime_step step(const struct runtime_frame *frame)
{
    struct code_question question = {
        .pc = frame->registers.value[REGISTER_PC], .budget = 500, .has_tail_jumps = true};
    struct runtime_step found = {.kind = STEP_UNKNOWN};
    if (!frame->is_return && code_way_has_layout(code_follow_to_return(target_code(frame->target),
                                                                       question, &found.layout)))
        found.kind = STEP_BY_LAYOUT;
    return found;
}

// Cuts ":NUMBER" from the end of `text`, and returns the number or 0.
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return strtoul(colon + 1, NULL, 10);
}

// V8 writes "JS:*work /app/main.js:12:3", with a mark for each compiler. All of them are one
// function.
static bool parse_map_name(char *name, struct text *buffer, struct source_frame *frame)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    size_t kind = 0;
    while (kind < ARRAY_LEN(kinds) && !text_starts_with(name, kinds[kind]))
        kind++;
    if (kind == ARRAY_LEN(kinds))
        return false;
    name += strlen(kinds[kind]);
    // Since Node 26, "o" before the mark is for code that is entered in the middle of a loop.
    name += name[0] == 'o' && name[1] && strchr("*+", name[1]);
    name += strspn(name, "*~^+'");
    char *space = strstr(name, " /") ?: strstr(name, " file://") ?: strrchr(name, ' ');
    if (!space)
        return false;
    *space = '\0';
    uint32_t last = cut_number(space + 1);
    *frame = (struct source_frame){name, space + 1, cut_number(space + 1) ?: last};
    if (!*name) {
        text_printf(buffer, "(anonymous %s:%u)", path_basename(frame->file), frame->line);
        frame->function = buffer->data;
    }
    return true;
}

const struct runtime node_runtime = {
    .name = "JavaScript",
    .frames_module = "[javascript]",
    .kind = RUNTIME_JIT,
    .modules = PATTERNS("node", "nodejs", "libnode.so*"),
    .steps[TURN_LAST] = step,
    .links_frames = true,
    .plumbing.functions = PATTERNS(
        "Builtins_*", "v8::internal::Builtin_*", "v8::internal::FunctionCallbackArguments::*",
        "v8::internal::*HandleApiCall*", "v8::internal::FutexEmulation::*",
        "v8::base::ConditionVariable::*", "absl::*synchronization_internal::*", "absl::*CondVar::*",
        "AbslInternal*", "node::fs::*", "node::SyncProcessRunner::*", "uv_run", "uv__io_poll",
        "uv_fs_*", "uv__fs_*", "uv_cond_*", "uv_sem_wait"),
    .plumbing.has_built_ins = true,
    .plumbing.source_files = PATTERNS("node:*"),
    .frames = &node_frame_reader,
    .interpreter.functions =
        PATTERNS("Builtins_*Handler", "Builtins_*Entry*", "Builtins_*Trampoline", "Builtins_Call*",
                 "Builtins_*Construct*", "Builtins_Baseline*", "Builtins_Interpreter*",
                 "v8::internal::(anonymous namespace)::Invoke*", "v8::internal::Execution::*",
                 "v8::Function::Call"),
    .parse_map_name = parse_map_name,
    // V8 runs every function that it has not compiled through this one.
    .stand_in = "Builtins_InterpreterEntryTrampoline",
    .advice = "JavaScript frames have no names; start node with --perf-basic-prof "
              "--interpreted-frames-native-stack",
};
