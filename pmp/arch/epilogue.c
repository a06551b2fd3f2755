// Finds a frame's layout by following its code forwards to a return.
#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/arch/code.h"
#include "pmp/arch/symbolic.h"

// One way through the code.
struct path {
    uint64_t pc;
    struct symbolic state;
    bool has_called;
    struct frame_value at_call; // the highest stack pointer at any of them
};

typedef VEC(struct path) path_list;

struct search {
    struct code_window window;
    struct code_question question;
    struct int_map visited;
    // A call may never return, and then what follows it is other code. So paths are tried in order
    // of the number of calls that they cross.
    path_list now, after_a_call;

    bool has_trapped, has_lost_track, is_unlinked;
    bool has_prologue;
    struct frame_layout by_prologue;
};

// Running on from a call that never returns into the next function finds that function's return
// address exactly where the stack pointer was at the call.
static bool is_plausible(const struct path *path)
{
    struct frame_value sp = path->state.registers[GENERAL_SP];
    int64_t above_call;
    return (sp.base != REGISTER_SP || sp.loads || sp.offsets[0] >= 0) &&
           !(symbolic_distance(sp, path->at_call, &above_call) && above_call <= 0);
}

// That helps in a function that does not return.
static void note_prologue(struct search *search, const struct path *path,
                          struct instruction instruction)
{
    if (!path->has_called && !search->has_prologue)
        search->has_prologue =
            symbolic_at_prologue(&path->state, search->window.reader, path->pc - instruction.size,
                                 instruction, &search->by_prologue);
}

static void note_call(struct path *path)
{
    struct frame_value sp = path->state.registers[GENERAL_SP];
    int64_t above;
    if (!symbolic_distance(sp, path->at_call, &above) || above > 0)
        path->at_call = sp;
    path->has_called = true;
}

// Returns lie mostly at a function's end, so the later of the two ways is taken first.
static void branch(struct search *search, struct path *path, int64_t distance)
{
    vec_push(&search->now, *path);
    (distance > 0 ? path : vec_last(&search->now))->pc += distance;
}

static bool is_tail_call(const struct search *search, struct instruction instruction, uint64_t next)
{
    const struct code_question *question = &search->question;
    if (instruction.kind == INSTRUCTION_JUMP_INDIRECT)
        return question->has_tail_jumps ||
               code_follows_epilogue(search->window.reader, next - instruction.size);
    uint64_t target = next + instruction.value;
    return instruction.kind == INSTRUCTION_JUMP && question->function_start &&
           (target <= question->function_start || target >= question->function_end);
}

enum step { STEP_ON, STEP_ENDS, STEP_RETURNS };

static enum step take_step(struct search *search, struct path *path, struct frame_layout *layout)
{
    struct instruction instruction = instruction_decode(code_window_at(&search->window, path->pc));
    path->pc += instruction.size;
    if (is_tail_call(search, instruction, path->pc))
        instruction = (struct instruction){.kind = INSTRUCTION_RETURN};
    if (instruction.kind == INSTRUCTION_JUMP_VIA_SLOT)
        instruction.value +=
            code_pushed_by_stub(search->window.reader, path->pc - instruction.size);
    switch (instruction.kind) {
    case INSTRUCTION_JUMP:
        path->pc += instruction.value;
        return STEP_ON;
    case INSTRUCTION_BRANCH:
        branch(search, path, instruction.value);
        return STEP_ON;
    case INSTRUCTION_RETURN:
    case INSTRUCTION_JUMP_VIA_SLOT:
        if (symbolic_return(&path->state, instruction.value, layout) && is_plausible(path))
            return STEP_RETURNS;
        search->is_unlinked |= !path->has_called && symbolic_keeps_fp(&path->state);
        search->has_lost_track = true;
        return STEP_ENDS;
    case INSTRUCTION_JUMP_INDIRECT:
    case INSTRUCTION_INVALID:
        search->has_lost_track = true;
        return STEP_ENDS;
    case INSTRUCTION_TRAP:
        search->has_trapped = true;
        return STEP_ENDS;
    case INSTRUCTION_MOVE:
        note_prologue(search, path, instruction);
        break;
    default:
        break;
    }
    symbolic_run(&path->state, instruction);
    if (instruction_runs_on(instruction))
        return STEP_ON;
    if (path->pc == search->question.function_end) {
        search->has_trapped = true;
        return STEP_ENDS;
    }
    note_call(path);
    vec_push(&search->after_a_call, *path);
    return STEP_ENDS;
}

static bool follow(struct search *search, struct path *path, struct frame_layout *layout)
{
    enum step step = STEP_ON;
    for (; step == STEP_ON && search->question.budget && !int_map_get(&search->visited, path->pc);
         search->question.budget--) {
        int_map_set(&search->visited, path->pc, 1);
        step = take_step(search, path, layout);
    }
    return step == STEP_RETURNS;
}

static enum code_way search_paths(struct search *search, struct frame_layout *layout)
{
    while (search->now.len) {
        struct path path = search->now.data[--search->now.len];
        if (follow(search, &path, layout))
            return path.has_called ? WAY_PROBABLE : WAY_STRAIGHT;
        if (!search->now.len) {
            path_list empty = search->now;
            search->now = search->after_a_call;
            search->after_a_call = empty;
        }
    }
    *layout = search->by_prologue;
    if (search->has_prologue)
        return WAY_PROBABLE;
    if (search->is_unlinked)
        return WAY_UNLINKED;
    return search->has_trapped && !search->has_lost_track && search->question.budget ? WAY_NONE
                                                                                     : WAY_UNKNOWN;
}

enum code_way code_follow_to_return(struct code_reader reader, struct code_question question,
                                    struct frame_layout *layout)
{
    if (question.after_call && question.pc == question.function_end)
        return WAY_NONE;
    struct search search = {.window.reader = reader, .question = question};
    struct path first = {.pc = question.pc, .state = symbolic_start()};
    if (question.after_call) {
        symbolic_run(&first.state, (struct instruction){.kind = INSTRUCTION_CALL});
        note_call(&first);
    }
    vec_push(&search.now, first);
    enum code_way way = search_paths(&search, layout);
    vec_deinit(&search.now);
    vec_deinit(&search.after_a_call);
    int_map_deinit(&search.visited);
    return way;
}
