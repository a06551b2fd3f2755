#include "pmp/runtime/parked.h"

#include <sys/param.h>

enum { LARGEST_GROUP = 128, LARGEST_COPY = 128 << 10 };

void parked_reader_deinit(struct parked_reader *reader)
{
    vec_deinit(&reader->before);
    vec_deinit(&reader->after);
    vec_deinit(&reader->stacks);
    vec_deinit(&reader->again);
}

// Each range has its own place in `buffer`, whether or not it can be read.
static void read_ranges(const struct target *target, const struct iovec *ranges, size_t count,
                        uint8_t *buffer, bool *is_read)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = target_gather(target, ranges + i, count - i, buffer);
        for (; i < count && size >= ranges[i].iov_len; i++) {
            is_read[i] = true;
            size -= ranges[i].iov_len;
            buffer += ranges[i].iov_len;
        }
        if (i < count) {
            is_read[i] = false;
            buffer += ranges[i].iov_len;
        }
    }
}

static void read_group(struct parked_reader *reader, const struct target *target,
                       const uint64_t *addrs, size_t count, const struct parked_form *form,
                       bool is_last_try)
{
    struct iovec records[LARGEST_GROUP] = {0}, stacks[LARGEST_GROUP];
    struct parked_task tasks[LARGEST_GROUP];
    bool has_before[LARGEST_GROUP], has_stack[LARGEST_GROUP], has_after[LARGEST_GROUP];
    size_t record_size = form->record_size, stacks_size = 0;
    for (size_t i = 0; i < count; i++)
        records[i] = (struct iovec){(void *)addrs[i], record_size};
    read_ranges(target, records, count, reader->before.data, has_before);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (struct parked_task){addrs[i], .record = reader->before.data + i * record_size};
        if (has_before[i])
            form->locate(form->context, &tasks[i]);
        struct address_range stack = tasks[i].stack;
        stacks[i] = (struct iovec){(void *)stack.start, MIN(stack.size, LARGEST_COPY)};
        stacks_size += stacks[i].iov_len;
        records[i].iov_len = tasks[i].state == PARKED_STILL ? record_size : 0;
    }
    vec_reserve(&reader->stacks, stacks_size + 1);
    read_ranges(target, stacks, count, reader->stacks.data, has_stack);
    read_ranges(target, records, count, reader->after.data, has_after);

    const uint8_t *copy = reader->stacks.data, *after = reader->after.data;
    for (size_t i = 0; i < count; copy += stacks[i].iov_len, after += records[i].iov_len, i++) {
        struct parked_task *task = &tasks[i];
        task->copy = (struct bytes){copy, stacks[i].iov_len};
        if (task->state == PARKED_STILL &&
            (!has_stack[i] || !has_after[i] || form->has_run(form->context, task->record, after)))
            task->state = PARKED_TORN;
        if (task->state == PARKED_STILL || (task->state != PARKED_NO_TASK && is_last_try))
            form->visit(form->context, task);
        else if (task->state != PARKED_NO_TASK)
            vec_push(&reader->again, task->addr);
    }
}

void parked_read(struct parked_reader *reader, const struct target *target, const uint64_t *addrs,
                 size_t count, const struct parked_form *form)
{
    static const size_t group_sizes[] = {LARGEST_GROUP, 4, 1, 1, 1, 1, 1, 1};
    vec_reserve(&reader->before, LARGEST_GROUP * form->record_size);
    vec_reserve(&reader->after, LARGEST_GROUP * form->record_size);
    CLEANUP(free_ptr) uint64_t *failed = NULL;
    for (size_t try = 0; try < ARRAY_LEN(group_sizes) && count; try++) {
        reader->again.len = 0;
        for (size_t done = 0; done < count; done += group_sizes[try])
            read_group(reader, target, addrs + done, MIN(group_sizes[try], count - done), form,
                       try + 1 == ARRAY_LEN(group_sizes));
        count = reader->again.len;
        addrs = failed = mem_resize(failed, count + 1, sizeof(*failed));
        for (size_t i = 0; i < count; i++)
            failed[i] = reader->again.data[i];
    }
}
