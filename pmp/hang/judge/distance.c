#include "pmp/hang/judge/distance.h"

#include "pmp/hang/program_frames.h"

enum { DEEP_IN_WORK = 4 };

struct relative {
    VEC(string_id) path; // the program's own functions, from the root
    bool is_restful;
    struct relative *rest;
    size_t shared; // with that
    bool is_a_rest, has_relatives;
};

static struct relative relative_of(const struct profile *profile,
                                   const struct judged_thread *thread)
{
    struct relative own = {.is_restful = wait_traits[thread->wait.kind].is_restful};
    for (stack_id at = thread->seen->stack; at; at = profile_parent(profile, at))
        if (stack_is_programs(profile, at))
            vec_push(&own.path, profile_leaf(profile, at)->name);
    for (size_t i = 0; i < own.path.len / 2; i++) {
        string_id inner = own.path.data[i];
        own.path.data[i] = own.path.data[own.path.len - 1 - i];
        own.path.data[own.path.len - 1 - i] = inner;
    }
    return own;
}

// Two threads that are about as far from where they parted are both at work, or both at rest.
static void consider(struct relative *own, struct relative *other)
{
    size_t shared = 0;
    while (shared < own->path.len && shared < other->path.len &&
           own->path.data[shared] == other->path.data[shared])
        shared++;
    own->has_relatives |= shared > 0;
    size_t own_tail = own->path.len - shared, other_tail = other->path.len - shared;
    if (!shared || !own_tail || 2 * other_tail > own_tail)
        return;
    // One that is stuck as well may lie nearer, so a wait for input is preferred.
    if (!own->rest || (COMPARE(other->is_restful, own->rest->is_restful)
                           ?: COMPARE(other->is_restful ? shared : 0,
                                      other->is_restful ? own->shared : 0)
                           ?: COMPARE(own->rest->path.len, other->path.len)) > 0) {
        own->rest = other;
        own->shared = shared;
    }
}

static size_t distance_of(const struct relative *own)
{
    if (own->is_a_rest && own->is_restful)
        return 0;
    return own->rest ? own->path.len - own->shared + 1 : own->has_relatives ? 0 : own->path.len;
}

void groups_measure_distances(struct judgement *judgement)
{
    CLEANUP(vec_deinit) VEC(struct relative) all = {0};
    vec_each(group, &judgement->groups)
        vec_push(&all, relative_of(judgement->snapshot->profile, group->threads.data[0]));
    vec_each(own, &all) {
        vec_each(other, &all)
            if (other != own && judgement->groups.data[other - all.data].threads.data[0]->wait.kind)
                consider(own, other);
        if (own->rest)
            own->rest->is_a_rest = true;
    }
    vec_each(own, &all) {
        struct thread_group *group = &judgement->groups.data[own - all.data];
        group->distance = distance_of(own);
        group->has_rest = own->rest && group->distance;
        group->is_in_work = group->distance >= DEEP_IN_WORK && !own->is_restful;
        // A join only points at another group, which says more.
        bool is_join = group->threads.data[0]->wait.kind == WAITS_JOIN;
        group->score = is_join ? 0 : 1 + (own->is_restful ? 1 : 2) * group->distance;
    }
    vec_each(own, &all)
        vec_deinit(&own->path);
}
