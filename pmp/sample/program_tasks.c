#include "pmp/sample/program_tasks.h"

struct relay {
    struct task_source source;
    struct task_consumer consumer;
    struct task_tools *tools;
};

static void pass_on(void *context, const struct task *task)
{
    struct relay *relay = context;
    struct task shown = *task;
    if (task->calling_tid && int_map_get(&relay->tools->running_threads, task->calling_tid)) {
        shown.state = STATE_RUNNING;
        shown.reason = "running";
        shown.wait = TASK_WAIT_NONE;
        shown.aim = NULL;
    }
    relay->consumer.visit(relay->consumer.context, &relay->source, &shown);
    if (relay->tools->attend)
        relay->tools->attend(relay->tools);
}

static struct relay relay_for(struct program *program, const struct target *target,
                              struct task_tools *tools, const struct language *language,
                              struct task_consumer consumer)
{
    peek_start(&tools->memory, target);
    struct walk_subject subject = {target, &program->space, .languages = &program->languages};
    return (struct relay){
        {language->runtime->tasks, subject, language, tools->unwinder}, consumer, tools};
}

bool program_list_tasks(struct program *program, const struct target *target,
                        struct task_tools *tools, struct task_consumer consumer)
{
    vec_each(language, &program->languages.found) {
        if (!language->tasks)
            continue;
        struct relay relay = relay_for(program, target, tools, language, consumer);
        if (!relay.source.reader->list(language->tasks, &tools->memory,
                                       (struct task_visitor){pass_on, &relay, tools->max_depth}))
            return false;
    }
    return true;
}

void program_identify_task(struct program *program, const struct target *target,
                           struct task_tools *tools, struct task_clue clue,
                           struct task_consumer consumer)
{
    vec_each(language, &program->languages.found) {
        if (!language->tasks)
            continue;
        struct relay relay = relay_for(program, target, tools, language, consumer);
        relay.source.reader->identify(language->tasks, &tools->memory, clue,
                                      (struct task_visitor){pass_on, &relay, tools->max_depth});
    }
}

const struct stack *task_source_stack(const struct task_source *source, const struct task *task)
{
    return unwinder_task_stack(source->unwinder, source->subject, source->language, task);
}

const struct stack *task_source_creator(const struct task_source *source, const struct task *task)
{
    struct task place = {.places = &task->creator, .depth = 1};
    return task->creator ? task_source_stack(source, &place) : NULL;
}
