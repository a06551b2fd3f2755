#include "pmp/record/ledger.h"

#include "collapse/base/clock.h"
#include "collapse/profile/copier.h"
#include "pmp/record/unnamed_stacks.h"

#include <pthread.h>
#include <sys/param.h>

enum { MOST_OWED = 256 };
// A run is spread evenly over its span, and so may cover single missed ticks, but not a hole.
static const int64_t longest_covered_gap_ns = 100 * NS_PER_MS;

// Consecutive ticks on which one thread was seen to do one thing.
struct entry {
    struct thread_key key;
    bool is_kept;
    enum thread_state state;
    enum running_part part;
    stack_id stack;
    stack_id wait, in_kernel; // the kernel's part while it waits, and while it runs
    awaited_id awaited;
    string_id command;
    pid_t parent;
    uint32_t wakes;
    enum stack_end end;
    uint64_t claim;
    uint64_t first_tick, ticks; // among those taken
    int64_t start_ns, end_ns, cpu_ns;
};

struct account {
    size_t index;
    struct entry open;          // it gains a tick whenever one is taken
    VEC(struct entry) owed;     // ended, but with a claim that has not been settled
    uint64_t counted_in_period; // from 1
    enum sight sight;
};

struct ledger {
    pthread_mutex_t lock;
    struct ledger_config config;
    VEC(struct account *) accounts;
    struct chunk *current;
    struct unnamed_stacks stacks;
    frame_id carried_frames; // the first so many came over from the chunk before
    VEC(struct chunk *) ready;
    bool is_closed;
    uint64_t period, ticks_taken, ticks_missed, earlier_samples, observations;
    int64_t tick_start_ns; // of the tick under way; between ticks, the same as the next
    int64_t last_end_ns;
    int64_t last_cost_ns, earlier_cost_ns; // of the last two ticks, if they were long
};

static void unlock(struct ledger **ledger)
{
    pthread_mutex_unlock(&(*ledger)->lock);
}

#define LOCK(ledger)                     \
    pthread_mutex_lock(&(ledger)->lock); \
    __attribute__((unused)) CLEANUP(unlock) struct ledger *locked = (ledger)

static void begin_chunk(struct ledger *ledger, int64_t start_ns)
{
    ledger->stacks.profile = profile_create();
    ledger->current = chunk_create(start_ns, ledger->stacks.profile);
    unnamed_stacks_deinit(&ledger->stacks);
    struct profile_info *info = &ledger->stacks.profile->info;
    info->interval_ns = ledger->config.interval_ns;
    info->has_times = ledger->config.keeps.times;
    info->has_states = info->has_parts = info->has_waits = true;
    info->has_holders = ledger->config.has_holders;
    info->has_cpu = ledger->config.counted != THREAD_IS_TASK;
}

struct ledger *ledger_create(struct ledger_config config)
{
    struct ledger *ledger = mem_zeroed(1, sizeof(*ledger));
    pthread_mutex_init(&ledger->lock, NULL);
    ledger->config = config;
    ledger->period = 1;
    begin_chunk(ledger, 0);
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    while (ledger->accounts.len)
        ledger_close(ledger, ledger->accounts.data[0]);
    vec_each(chunk, &ledger->ready)
        chunk_destroy(*chunk);
    chunk_destroy(ledger->current);
    vec_deinit(&ledger->accounts);
    vec_deinit(&ledger->ready);
    unnamed_stacks_deinit(&ledger->stacks);
    pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

static enum running_part known_part(const struct entry *entry)
{
    return entry->part == PART_PENDING ? PART_UNKNOWN : entry->part;
}

static bool is_filtered(const struct ledger *ledger, const struct entry *entry)
{
    return !entry->is_kept ||
           !selection_keeps_part(ledger->config.selection, entry->state, known_part(entry));
}

static void book(struct ledger *ledger, struct account *account, const struct entry *entry)
{
    struct counts *counts = &ledger->current->counts;
    if (is_filtered(ledger, entry)) {
        *(entry->is_kept ? &counts->filtered_by_state[entry->state]
                         : &counts->filtered_by_thread) += entry->ticks;
        if (entry->is_kept && entry->state == STATE_RUNNING)
            counts->filtered_by_part[known_part(entry)] += entry->ticks;
        return;
    }
    if (!entry->stack) {
        counts->lost += entry->ticks;
        return;
    }
    counts->samples += entry->ticks;
    counts->by_end[entry->end] += entry->ticks;
    counts->new_threads += !account->counted_in_period;
    counts->threads += account->counted_in_period != ledger->period;
    account->counted_in_period = ledger->period;
    struct run run = {entry->ticks,
                      entry->start_ns,
                      entry->end_ns,
                      entry->cpu_ns,
                      entry->stack,
                      entry->state == STATE_RUNNING ? entry->in_kernel : entry->wait,
                      entry->state,
                      known_part(entry),
                      state_is_waiting(entry->state) ? entry->awaited : 0,
                      entry->command,
                      entry->wakes};
    struct profile *profile = ledger->stacks.profile;
    thread_id thread = profile_thread(profile, entry->key);
    profile->threads.data[thread].parent = entry->parent;
    profile_add_run(profile, thread, run);
}

static void book_owed(struct ledger *ledger, struct account *account, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        book(ledger, account, &account->owed.data[i]);
    account->owed.len -= count;
    memmove(account->owed.data, account->owed.data + count,
            account->owed.len * sizeof(struct entry));
}

static void book_unseen(struct ledger *ledger, struct account *account)
{
    struct entry entry = account->open;
    if (account->sight == SIGHT_NONE && entry.is_kept) {
        ledger->current->counts.lost += entry.ticks;
        ledger->current->counts.lost_beside_calls += entry.ticks;
        return;
    }
    entry.state = STATE_RUNNING;
    entry.part = account->sight == SIGHT_ONLY_CPU ? PART_CPU : PART_QUEUED;
    entry.stack = unnamed_stacks_add(&ledger->stacks, MISSED_STACK);
    entry.end = STACK_MISSED;
    entry.in_kernel = 0;
    book(ledger, account, &entry);
}

// Ends the open entry at the last whole tick, and opens an equal one.
static void turn_page(struct ledger *ledger, struct account *account)
{
    struct entry *open = &account->open;
    open->ticks = ledger->ticks_taken - open->first_tick;
    open->end_ns = ledger->last_end_ns;
    if (open->ticks && open->state != STATE_UNKNOWN && open->key.kind == ledger->config.counted) {
        if (account->sight != SIGHT_WHOLE)
            book_unseen(ledger, account);
        else if (open->claim)
            vec_push(&account->owed, *open);
        else
            book(ledger, account, open);
        open->cpu_ns = open->wakes = 0;
    }
    // The oldest claim is given up, and its ticks keep the stack that they came with.
    if (account->owed.len > MOST_OWED)
        book_owed(ledger, account, 1);
    open->first_tick = ledger->ticks_taken;
    open->start_ns = ledger->tick_start_ns;
}

// With very many tasks every tick is long, so the samples are even, though far apart.
static int64_t usual_gap_ns(const struct ledger *ledger)
{
    return ledger->config.counted == THREAD_IS_TASK
               ? MIN(ledger->last_cost_ns, 2 * ledger->earlier_cost_ns)
               : 0;
}

void ledger_begin_tick(struct ledger *ledger, uint64_t index, int64_t late_ns)
{
    LOCK(ledger);
    ledger->tick_start_ns = (int64_t)index * ledger->config.interval_ns;
    if (ledger->tick_start_ns - ledger->last_end_ns > longest_covered_gap_ns + usual_gap_ns(ledger))
        vec_each(account, &ledger->accounts)
            turn_page(ledger, *account);
    ledger->earlier_cost_ns = ledger->last_cost_ns;
    ledger->last_cost_ns = 0;
    histogram_add(&ledger->current->counts.late, late_ns);
}

void ledger_end_tick(struct ledger *ledger)
{
    LOCK(ledger);
    ledger->ticks_taken++;
    ledger->current->counts.ticks++;
    ledger->last_end_ns = ledger->tick_start_ns += ledger->config.interval_ns;
}

void ledger_miss_until(struct ledger *ledger, uint64_t count)
{
    LOCK(ledger);
    if (count <= ledger->ticks_taken + ledger->ticks_missed)
        return;
    ledger->current->counts.missed_ticks += count - ledger->ticks_taken - ledger->ticks_missed;
    ledger->ticks_missed = count - ledger->ticks_taken;
}

void ledger_note_long_tick(struct ledger *ledger, int64_t tick_ns, int64_t with_rest_ns)
{
    LOCK(ledger);
    struct counts *counts = &ledger->current->counts;
    ledger->last_cost_ns = with_rest_ns;
    counts->overrun_ns += with_rest_ns - ledger->config.interval_ns;
    if (tick_ns > counts->longest_tick_ns)
        counts->longest_tick_ns = tick_ns;
}

void ledger_note_stuck(struct ledger *ledger)
{
    LOCK(ledger);
    ledger->current->counts.ends_stuck = true;
}

void ledger_note_hold(struct ledger *ledger, int64_t hold_ns)
{
    LOCK(ledger);
    histogram_add(&ledger->current->counts.hold, hold_ns);
}

void ledger_note_event(struct ledger *ledger, enum sampling_event event)
{
    LOCK(ledger);
    ledger->current->counts.events[event]++;
}

struct account *ledger_open(struct ledger *ledger)
{
    LOCK(ledger);
    struct account *account = mem_zeroed(1, sizeof(*account));
    account->index = ledger->accounts.len;
    vec_push(&ledger->accounts, account);
    return account;
}

void ledger_close(struct ledger *ledger, struct account *account)
{
    LOCK(ledger);
    turn_page(ledger, account);
    book_owed(ledger, account, account->owed.len);
    struct account *moved = ledger->accounts.data[--ledger->accounts.len];
    moved->index = account->index;
    ledger->accounts.data[moved->index] = moved;
    vec_deinit(&account->owed);
    free(account);
}

bool ledger_name(struct ledger *ledger, struct account *account, struct account_name name)
{
    LOCK(ledger);
    struct profile *profile = ledger->stacks.profile;
    turn_page(ledger, account);
    struct entry *open = &account->open;
    open->key = (struct thread_key){
        .tid = ledger->config.keeps.tids ? name.id : 0,
        .pid = ledger->config.keeps.pids ? name.pid : 0,
        .kind = name.kind,
        .process_name = profile_string(profile, name.process_name),
        .name = profile_string(profile, name.name),
    };
    open->is_kept = selection_keeps_thread(ledger->config.selection, name.id,
                                           profile_text(profile, open->key.name));
    return open->is_kept || name.kind != ledger->config.counted;
}

void ledger_observe(struct ledger *ledger, struct account *account, struct observation seen)
{
    LOCK(ledger);
    ledger->observations++;
    struct entry *open = &account->open;
    stack_id stack = seen.stack ? unnamed_stacks_add(&ledger->stacks, seen.stack) : 0;
    stack_id wait = seen.reason
                        ? unnamed_stacks_add_reason(&ledger->stacks, seen.reason)
                        : unnamed_stacks_add_wait(&ledger->stacks, seen.syscall, seen.kernel);
    if (open->state == seen.state && open->part == seen.part && open->stack == stack &&
        open->wait == wait && !open->in_kernel && open->claim == seen.claim)
        return;
    turn_page(ledger, account);
    open->state = seen.state;
    open->part = seen.part;
    open->stack = stack;
    open->wait = wait;
    open->in_kernel = open->awaited = 0;
    open->end = seen.stack ? seen.stack->end : STACK_MISSED;
    open->claim = seen.claim;
}

void ledger_restate(struct ledger *ledger, struct account *account, enum thread_state state,
                    enum running_part part)
{
    LOCK(ledger);
    if (account->open.state != state || account->open.part != part)
        turn_page(ledger, account);
    account->open.state = state;
    account->open.part = part;
}

struct settlement {
    uint64_t claim, next_claim;
    const struct stack *stack;
    stack_id id; // once it has been added
};

// Returns whether it is ready to be booked.
static bool settle_entry(struct ledger *ledger, struct entry *entry, struct settlement *how)
{
    if (entry->claim != how->claim)
        return false;
    entry->claim = how->next_claim;
    if (how->stack) {
        entry->stack = how->id = how->id ?: unnamed_stacks_add(&ledger->stacks, how->stack);
        if (how->stack->kernel_depth)
            entry->in_kernel = unnamed_stacks_add_kernel(&ledger->stacks, how->stack);
        entry->end = how->stack->end;
    }
    return !entry->claim;
}

void ledger_pass_claim(struct ledger *ledger, struct account *account, uint64_t claim,
                       const struct stack *stack, uint64_t next_claim)
{
    LOCK(ledger);
    ledger->observations++;
    struct settlement how = {claim, next_claim, stack, 0};
    size_t kept = 0;
    vec_each(entry, &account->owed) {
        if (settle_entry(ledger, entry, &how))
            book(ledger, account, entry);
        else
            account->owed.data[kept++] = *entry;
    }
    account->owed.len = kept;
    settle_entry(ledger, &account->open, &how);
}

void ledger_settle(struct ledger *ledger, struct account *account, uint64_t claim,
                   const struct stack *stack)
{
    ledger_pass_claim(ledger, account, claim, stack, 0);
}

void ledger_settle_part(struct ledger *ledger, struct account *account, enum running_part part)
{
    LOCK(ledger);
    vec_each(entry, &account->owed)
        if (entry->part == PART_PENDING)
            entry->part = part;
    if (account->open.part == PART_PENDING)
        account->open.part = part;
}

void ledger_set_sight(struct ledger *ledger, struct account *account, enum sight sight)
{
    LOCK(ledger);
    turn_page(ledger, account);
    account->sight = sight;
}

void ledger_add_cpu(struct ledger *ledger, struct account *account, int64_t cpu_ns)
{
    LOCK(ledger);
    account->open.cpu_ns += cpu_ns;
    account->open.wakes += ledger->config.has_holders && account->open.state != STATE_RUNNING;
}

void ledger_await(struct ledger *ledger, struct account *account, const struct wait_facts *facts)
{
    LOCK(ledger);
    awaited_id awaited = unnamed_stacks_add_awaited(&ledger->stacks, facts);
    if (account->open.awaited != awaited)
        turn_page(ledger, account);
    account->open.awaited = awaited;
}

void ledger_set_command(struct ledger *ledger, struct account *account, const char *command,
                        pid_t parent)
{
    LOCK(ledger);
    turn_page(ledger, account);
    account->open.command = profile_string(ledger->stacks.profile, command);
    account->open.parent = ledger->config.keeps.pids ? parent : 0;
}

struct observer ledger_observer(struct ledger *ledger)
{
    return (struct observer){
        ledger,         ledger_open,   ledger_close,       ledger_name,        ledger_observe,
        ledger_restate, ledger_settle, ledger_pass_claim,  ledger_settle_part, ledger_set_sight,
        ledger_add_cpu, ledger_await,  ledger_set_command, ledger_note_hold,   ledger_note_event};
}

static void carry_over(struct copier *copier, struct entry *entry)
{
    entry->key.process_name = copier_string(copier, entry->key.process_name);
    entry->key.name = copier_string(copier, entry->key.name);
    entry->stack = copier_stack(copier, entry->stack);
    entry->wait = copier_stack(copier, entry->wait);
    entry->in_kernel = copier_stack(copier, entry->in_kernel);
    entry->awaited = copier_awaited(copier, entry->awaited);
    entry->command = copier_string(copier, entry->command);
}

void ledger_cut(struct ledger *ledger, enum cut kind, int64_t now_ns)
{
    LOCK(ledger);
    if (ledger->is_closed)
        return;
    vec_each(account, &ledger->accounts) {
        turn_page(ledger, *account);
        // Only a thread that has yet to stop is worth waiting for beyond its period.
        size_t due = kind == CUT_SO_FAR ? 0 : (*account)->owed.len;
        while (kind == CUT_PERIOD && due && !(*account)->owed.data[due - 1].stack)
            due--;
        book_owed(ledger, *account, due);
    }
    struct chunk *done = ledger->current;
    done->end_ns = now_ns;
    done->ends_period = kind != CUT_SO_FAR;
    ledger->period += done->ends_period;
    ledger->earlier_samples += done->counts.samples;
    ledger->is_closed = kind == CUT_LAST;
    vec_push(&ledger->ready, done);

    begin_chunk(ledger, now_ns);
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, done->profile, ledger->stacks.profile);
    vec_each(account, &ledger->accounts) {
        carry_over(&copier, &(*account)->open);
        vec_each(entry, &(*account)->owed)
            carry_over(&copier, entry);
    }
    ledger->carried_frames = ledger->stacks.profile->frames.len;
}

struct chunk *ledger_take(struct ledger *ledger)
{
    LOCK(ledger);
    if (!ledger->ready.len)
        return NULL;
    struct chunk *oldest = ledger->ready.data[0];
    memmove(ledger->ready.data, ledger->ready.data + 1, --ledger->ready.len * sizeof(oldest));
    return oldest;
}

uint64_t ledger_observations(struct ledger *ledger)
{
    LOCK(ledger);
    return ledger->observations;
}

bool ledger_is_drained(struct ledger *ledger)
{
    LOCK(ledger);
    return ledger->is_closed && !ledger->ready.len;
}

// The sampler may be waiting for the lock, so the bulk of a long recording is passed over.
void ledger_show_frames(struct ledger *ledger, const struct int_map *handles,
                        struct frame_visitor visitor)
{
    LOCK(ledger);
    vec_each(chunk, &ledger->ready)
        chunk_show_frames(*chunk, visitor);
    const struct profile *current = ledger->stacks.profile;
    visitor.visit(visitor.context, current, 0, ledger->carried_frames);
    visitor.visit(visitor.context, current, unnamed_stacks_first_frame(&ledger->stacks, handles),
                  current->frames.len);
}

void ledger_list_handles(struct ledger *ledger, struct int_map *handles)
{
    LOCK(ledger);
    vec_each(chunk, &ledger->ready)
        chunk_list_handles(*chunk, handles);
    chunk_list_handles(ledger->current, handles);
}

struct progress ledger_progress(struct ledger *ledger)
{
    LOCK(ledger);
    struct progress progress = {ledger->ticks_taken, 0,
                                ledger->earlier_samples + ledger->current->counts.samples};
    vec_each(account, &ledger->accounts) {
        const struct entry *open = &(*account)->open;
        if (open->key.kind != ledger->config.counted)
            continue;
        progress.threads++;
        if (open->stack && (*account)->sight == SIGHT_WHOLE && !is_filtered(ledger, open))
            progress.samples += ledger->ticks_taken - open->first_tick;
    }
    return progress;
}
