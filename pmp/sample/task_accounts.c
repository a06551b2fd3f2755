#include "pmp/sample/task_accounts.h"

struct task_account {
    uint64_t id;
    struct account *account;
    uint64_t name_key;
    uint64_t seen_key;  // of all that was last said of it; 0 after a thread's stack
    uint64_t next_tick; // the first that it has not been found on
    bool has_claim;
};

static void close_account(struct task_accounts *accounts, const struct observer *observer,
                          struct task_account *account)
{
    OBSERVER_CALL(observer, close, account->account);
    int_map_remove(&accounts->by_id, account->id);
    free(account);
}

void task_accounts_deinit(struct task_accounts *accounts, const struct observer *observer)
{
    vec_each(account, &accounts->all)
        close_account(accounts, observer, *account);
    vec_deinit(&accounts->all);
    int_map_deinit(&accounts->by_id);
}

// After an exec, the ids start again.
static void follow_exec(const struct task_round *round)
{
    if (round->accounts->program_seen_ns != round->program->space.program_seen_ns)
        task_accounts_deinit(round->accounts, round->observer);
    round->accounts->program_seen_ns = round->program->space.program_seen_ns;
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static struct task_account *account_of(const struct task_round *round, const struct task *task)
{
    struct task_accounts *accounts = round->accounts;
    struct task_account *account = (void *)int_map_get(&accounts->by_id, task->id);
    if (!account) {
        account = mem_zeroed(1, sizeof(*account));
        *account = (struct task_account){task->id, .account = OBSERVER_CALL(round->observer, open)};
        vec_push(&accounts->all, account);
        int_map_set(&accounts->by_id, task->id, (uintptr_t)account);
    }
    uint64_t name_key = (hash_text(task->name) + 2 * round->program->command_changes) | 1;
    if (name_key != account->name_key && round->program->command_changes)
        OBSERVER_CALL(round->observer, set_command, account->account, round->program->command.data,
                      round->program->parent);
    if (name_key != account->name_key)
        OBSERVER_CALL(round->observer, name, account->account,
                      (struct account_name){round->pid, (int64_t)task->id, THREAD_IS_TASK,
                                            round->process_name, task->name});
    account->name_key = name_key;
    return account;
}

static void settle_claim(const struct task_round *round, struct task_account *account,
                         const struct stack *stack)
{
    if (account->has_claim)
        OBSERVER_CALL(round->observer, settle, account->account, CLAIM_ON_ANSWER, stack);
    account->has_claim = false;
}

struct taking {
    struct task_round round;
    struct observation seen;
    uint64_t task;
};

static void give_stack(void *context, const struct task_source *source, const struct task *task)
{
    (void)source;
    struct taking *taking = context;
    struct task_account *account = account_of(&taking->round, task);
    settle_claim(&taking->round, account, taking->seen.stack);
    OBSERVER_CALL(taking->round.observer, observe, account->account, taking->seen);
    account->seen_key = 0;
    taking->task = task->id + 1;
}

uint64_t task_accounts_take(struct task_round round, struct observation seen)
{
    struct stack own = *seen.stack;
    for (size_t i = 0, left = own.clue.own_frames; left && i < own.frames.len; i++) {
        left -= own.frames.data[i].named != NULL;
        own.frames.len = left ? own.frames.len : i + 1;
    }
    seen.stack = &own;
    struct taking taking = {round, .seen = seen};
    follow_exec(&round);
    program_identify_task(round.program, round.target, round.tools, own.clue,
                          (struct task_consumer){give_stack, &taking});
    return taking.task;
}

void task_accounts_keep(struct task_round round, uint64_t task, enum thread_state state,
                        enum running_part part)
{
    struct task_account *account = (void *)int_map_get(&round.accounts->by_id, task - 1);
    if (!account || account->seen_key)
        return;
    account->next_tick = round.tick + 1;
    OBSERVER_CALL(round.observer, restate, account->account, state,
                  part == PART_PENDING ? PART_UNKNOWN : part);
}

static void sample_task(void *context, const struct task_source *source, const struct task *task)
{
    const struct task_round *round = context;
    struct task_account *account = account_of(round, task);
    if (account->next_tick > round->tick)
        return;
    account->next_tick = round->tick + 1;
    uint64_t seen_key = hash_u64(task->stack_key + hash_text(task->reason) + task->state) | 1;
    if (seen_key == account->seen_key)
        return;
    account->seen_key = seen_key;
    struct observation seen = {task->state, .syscall = -1, .part = task->part,
                               .reason = task->reason};
    // Its thread may be waiting for a CPU, and answers when it gets one.
    if (task->stack == TASK_STACK_ON_THREAD) {
        seen.stack = MISSED_STACK;
        seen.claim = CLAIM_ON_ANSWER;
    } else {
        settle_claim(round, account, NULL);
        seen.stack = task->stack == TASK_STACK_TORN ? NULL : task_source_stack(source, task);
    }
    account->has_claim = seen.claim;
    OBSERVER_CALL(round->observer, observe, account->account, seen);
    if (task->wait == TASK_WAIT_LOCK)
        OBSERVER_CALL(round->observer, await, account->account,
                      &(struct wait_facts){task->reason, .kind = AWAITS_LOCK});
}

void task_accounts_sample(struct task_round round)
{
    struct task_accounts *accounts = round.accounts;
    follow_exec(&round);
    bool is_listed = program_list_tasks(round.program, round.target, round.tools,
                                        (struct task_consumer){sample_task, &round});
    size_t kept = 0;
    vec_each(each, &accounts->all) {
        struct task_account *account = *each;
        bool is_found = account->next_tick > round.tick;
        if (!is_found && is_listed) {
            close_account(accounts, round.observer, account);
            continue;
        }
        if (!is_found) {
            account->seen_key = 1;
            OBSERVER_CALL(round.observer, observe, account->account,
                          (struct observation){STATE_SLEEPING, .syscall = -1});
        }
        accounts->all.data[kept++] = account;
    }
    accounts->all.len = kept;
}
