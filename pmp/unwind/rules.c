#include "pmp/unwind/rules.h"

enum { EPILOGUE_BUDGET = 20000, MAX_RULES_SIZE = 128 << 20 };

struct file_rules {
    const struct elf_file *elf;
    struct frame_table *table;
    struct function_table functions;

    bool has_searched; // for a debug file, which may hold .debug_frame
    struct elf_file *debug_elf;
    struct frame_table *debug_table;

    struct int_map by_address; // twice the ELF virtual address, plus is_return
    struct int_map
        reaches; // by a return address and a pc, in 32 bits each: one more than the answer
    size_t size; // of both, in bytes
};

struct rules {
    struct cfi *cfi;
    struct debug_search search;
    struct int_map files; // by object handle
    size_t size;          // of the rules of all
    bool in_a_hurry;
    VEC(const struct object *) put_off;
};

struct rules *rules_create(struct cfi *cfi, struct debug_search search)
{
    struct rules *rules = mem_zeroed(1, sizeof(*rules));
    rules->cfi = cfi;
    rules->search = search;
    return rules;
}

static void forget_file_rules(struct rules *rules, struct file_rules *file)
{
    for (size_t i = 0; i < file->by_address.capacity; i++) {
        struct rule *rule = (struct rule *)file->by_address.entries[i].value;
        if (rule) {
            free(rule->cfi);
            free(rule->callers);
        }
        free(rule);
    }
    rules->size -= file->size;
    file->size = 0;
    int_map_deinit(&file->by_address);
    int_map_deinit(&file->reaches);
}

static void forget_rules(struct rules *rules)
{
    for (size_t i = 0; i < rules->files.capacity; i++)
        if (rules->files.entries[i].value)
            forget_file_rules(rules, (struct file_rules *)rules->files.entries[i].value);
}

static void destroy_file(struct rules *rules, struct file_rules *file)
{
    if (!file)
        return;
    forget_file_rules(rules, file);
    frame_table_destroy(file->table);
    function_table_close(&file->functions);
    frame_table_destroy(file->debug_table);
    elf_file_close(file->debug_elf);
    free(file);
}

void rules_destroy(struct rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->files.capacity; i++)
        destroy_file(rules, (struct file_rules *)rules->files.entries[i].value);
    int_map_deinit(&rules->files);
    vec_deinit(&rules->put_off);
    free(rules);
}

void rules_forget(struct rules *rules, const struct object *object)
{
    destroy_file(rules, (struct file_rules *)int_map_get(&rules->files, object->handle));
    int_map_remove(&rules->files, object->handle);
    size_t kept = 0;
    vec_each(other, &rules->put_off)
        if (*other != object)
            rules->put_off.data[kept++] = *other;
    rules->put_off.len = kept;
}

static struct file_rules *file_rules_of(struct rules *rules, const struct object *object)
{
    struct file_rules *file = (struct file_rules *)int_map_get(&rules->files, object->handle);
    if (!file) {
        file = mem_zeroed(1, sizeof(*file));
        file->elf = object->elf;
        file->table = frame_table_create(object->elf);
        file->functions = function_table_open(object->elf);
        int_map_set(&rules->files, object->handle, (uintptr_t)file);
    }
    return file;
}

// No target holds the debug file open, so pmp takes its tables and closes it at once.
static void search_debug_file(struct rules *rules, const struct object *object)
{
    struct file_rules *file = file_rules_of(rules, object);
    if (file->has_searched)
        return;
    file->has_searched = true;
    rules->search.root_fd = object->root_fd;
    CLEANUP(close_fd) int fd = debug_file_open(file->elf, object->path, rules->search);
    if (fd >= 0)
        error_destroy(elf_file_open(fd, &file->debug_elf));
    if (file->debug_elf)
        file->debug_table = frame_table_create(file->debug_elf);
    if (file->debug_table && frame_table_count(file->debug_table)) {
        frame_table_read_all(file->debug_table);
        elf_file_detach(file->debug_elf);
        return;
    }
    frame_table_destroy(file->debug_table);
    elf_file_close(file->debug_elf);
    file->debug_table = NULL;
    file->debug_elf = NULL;
}

void rules_prepare(struct rules *rules, struct object *object)
{
    // Start-up code and the PLT have entries even in a program that was built without.
    enum { BARE_MINIMUM = 8 };
    if (object_parse(object) &&
        frame_table_count(file_rules_of(rules, object)->table) < BARE_MINIMUM)
        search_debug_file(rules, object);
}

void rules_set_hurry(struct rules *rules, bool in_a_hurry)
{
    rules->in_a_hurry = in_a_hurry;
}

void rules_catch_up(struct rules *rules)
{
    vec_each(object, &rules->put_off) {
        search_debug_file(rules, *object);
        struct file_rules *file = file_rules_of(rules, *object);
        if (file->debug_table)
            forget_file_rules(rules, file);
    }
    rules->put_off.len = 0;
}

static bool find_entry(struct rules *rules, const struct object *object, uint64_t elf_vaddr,
                       struct frame_entry *entry)
{
    struct file_rules *file = file_rules_of(rules, object);
    if (frame_table_find(file->table, elf_vaddr, entry))
        return true;
    if (!rules->in_a_hurry)
        search_debug_file(rules, object);
    else if (!file->has_searched)
        vec_push(&rules->put_off, object);
    return file->debug_table && frame_table_find(file->debug_table, elf_vaddr, entry);
}

// A coroutine's first return address is planted, and leads to code that ends it.
static bool ends_coroutine(struct rules *rules, const struct object *object, uint64_t pc)
{
    enum { BUDGET = 100 };
    struct frame_entry entry;
    struct frame_layout unused;
    struct code_question question = {
        .pc = pc, .function_end = find_entry(rules, object, pc, &entry) ? entry.end : 0, BUDGET};
    struct code_reader code = rule_code_of(object);
    return code_jumps_out_of_context(code, pc) ||
           code_follow_to_return(code, question, &unused) == WAY_NONE;
}

static struct rule make_rule(struct rules *rules, const struct object *object, uint64_t pc,
                             bool is_return)
{
    struct file_rules *file = file_rules_of(rules, object);
    struct code_reader code = rule_code_of(object);
    struct code_question question = {.pc = pc, .after_call = is_return, .budget = EPILOGUE_BUDGET};
    bool follows_call = is_return && code_follows_call(code, pc);
    struct runtime_step step = function_table_step_at(&file->functions, pc - is_return);
    struct frame_entry entry;
    struct rule rule;
    if (!follows_call && code_is_signal_return(code, pc))
        rule = (struct rule){.kind = RULE_SIGNAL, .is_entered = true, .leaves_signal = true};
    else if (step.kind != STEP_UNKNOWN)
        rule = rule_from_runtime(step);
    else if (is_return && !follows_call && ends_coroutine(rules, object, pc))
        rule = (struct rule){.kind = RULE_OUTERMOST, .is_entered = true};
    else if (find_entry(rules, object, pc - is_return, &entry))
        rule = rule_from_entry(rules->cfi, object, &entry, question);
    else
        rule = rule_from_code(code, question);
    rule.follows_call = is_return ? follows_call : code_follows_syscall(code, pc);
    rule.callee = follows_call ? code_callee(code, pc) : 0;
    rule.is_first_call =
        follows_call && (code_starts_thread(code, pc) || code_starts_program(code, pc));
    return rule;
}

struct rule *rules_find(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                        bool is_return)
{
    struct file_rules *file = file_rules_of(rules, mapping->object);
    uint64_t elf_vaddr = pc - mapping->bias, key = elf_vaddr * 2 + is_return;
    struct rule *rule = (struct rule *)int_map_get(&file->by_address, key);
    if (rule)
        return rule;
    if (rules->size >= MAX_RULES_SIZE)
        forget_rules(rules);
    struct rule made = make_rule(rules, mapping->object, elf_vaddr, is_return);
    size_t size = sizeof(made) + cfi_rule_size(made.cfi);
    file->size += size;
    rules->size += size;
    rule = mem_copy(&made, sizeof(made));
    int_map_set(&file->by_address, key, (uintptr_t)rule);
    return rule;
}

static struct frame_size measure_frame(struct rules *rules, const struct object *object,
                                       uint64_t elf_vaddr)
{
    struct frame_entry entry;
    if (!find_entry(rules, object, elf_vaddr, &entry))
        return code_frame_size_near(rule_code_of(object), elf_vaddr);
    size_t size = 0;
    CLEANUP(free_ptr) uint8_t *code = rule_read_function(object, &entry, &size);
    return code ? code_frame_size((struct bytes){code, size}, elf_vaddr - entry.start)
                : (struct frame_size){FRAME_NOT_LINKED, 0};
}

struct frame_size rules_frame_size(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                                   bool is_return)
{
    struct rule *rule = rules_find(rules, mapping, pc, is_return);
    if (!rule->has_size)
        rule->size = measure_frame(rules, mapping->object, pc - is_return - mapping->bias);
    rule->has_size = true;
    return rule->size;
}

bool rules_layout_by_code(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                          bool is_return, struct frame_layout *layout)
{
    struct rule *rule = rules_find(rules, mapping, pc, is_return);
    uint64_t elf_vaddr = pc - mapping->bias;
    struct frame_entry entry;
    if (!rule->has_way && find_entry(rules, mapping->object, elf_vaddr - is_return, &entry)) {
        struct code_question question = {elf_vaddr, is_return, entry.end,
                                         .budget = EPILOGUE_BUDGET};
        rule->way = code_follow_to_return(rule_code_of(mapping->object), question, &rule->layout);
    }
    rule->has_way = true;
    *layout = rule->layout;
    return code_way_has_layout(rule->way);
}

struct callers rules_callers(struct rules *rules, const struct mapping *mapping, uint64_t pc)
{
    struct rule *rule = rules_find(rules, mapping, pc, false);
    if (!rule->callers) {
        struct frame_entry entry = {0};
        uint64_t elf_vaddr = pc - mapping->bias;
        if (!find_entry(rules, mapping->object, elf_vaddr, &entry))
            entry.start = entry.end = 0;
        struct callers found = callers_find(mapping->object->elf, rule_code_of(mapping->object),
                                            elf_vaddr, entry.start, entry.end);
        rule->callers = mem_copy(&found, sizeof(found));
    }
    return *rule->callers;
}

enum code_reach rules_reach(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                            uint64_t return_addr)
{
    struct file_rules *file = file_rules_of(rules, mapping->object);
    uint64_t elf_vaddr = pc - mapping->bias, return_vaddr = return_addr - mapping->bias;
    uint64_t key = return_vaddr << 32 | (uint32_t)elf_vaddr;
    if (!int_map_get(&file->reaches, key)) {
        if (rules->size >= MAX_RULES_SIZE)
            forget_rules(rules);
        enum code_reach reach =
            code_call_reach(rule_code_of(mapping->object), return_vaddr, elf_vaddr);
        int_map_set(&file->reaches, key, 1 + reach);
        file->size += 2 * sizeof(*file->reaches.entries);
        rules->size += 2 * sizeof(*file->reaches.entries);
    }
    return int_map_get(&file->reaches, key) - 1;
}
