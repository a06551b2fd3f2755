#include "pmp/sample/sampler.h"

#include <unistd.h>

enum kinship { STRANGER, DESCENDANT, UNDECIDED };

static enum kinship kinship_of(struct sampler *sampler, pid_t id)
{
    unsigned epoch = sampler->naming_epoch;
    struct proc_stat stat;
    if (id == getpid() || int_map_get(&sampler->process_by_pid, id) || !proc_read_stat(id, &stat) ||
        stat.is_thread || (proc_stat_is_dead(&stat) && stat.thread_count <= 1))
        return STRANGER;
    if (int_map_get(&sampler->process_by_pid, stat.parent))
        return DESCENDANT;
    if (!sampler->config.command_pid || stat.parent != getpid())
        return STRANGER;
    vec_each(earlier, sampler->config.earlier_children)
        if (*earlier == id)
            return STRANGER;
    // An orphan of the command, unless pmp has just started it itself.
    return epoch % 2 || epoch != sampler->naming_epoch ? UNDECIDED : DESCENDANT;
}

void family_tick(struct sampler *sampler)
{
    // A listing of /proc comes in order of id, which after a wrap is not the order of birth.
    enum { MANY = 64 };
    newcomers_poll(&sampler->newcomers, &sampler->ids);
    vec_each(id, &sampler->undecided)
        vec_push(&sampler->ids, *id);
    size_t known;
    do {
        known = sampler->processes.len;
        sampler->undecided.len = 0;
        vec_each(id, &sampler->ids) {
            enum kinship kinship = kinship_of(sampler, *id);
            if (kinship == DESCENDANT)
                process_add(sampler, *id);
            else if (kinship == UNDECIDED)
                vec_push(&sampler->undecided, *id);
        }
    } while (sampler->processes.len > known && sampler->ids.len > MANY);
}
