#include "pmp/sample/children.h"

#include "pmp/symbol/naming_child.h"

#include <string.h>
#include <unistd.h>

enum kinship { STRANGER, DESCENDANT, UNDECIDED };

struct stranger {
    pid_t id, parent;
};

typedef VEC(struct stranger) stranger_list;

void children_init(struct children *children, const pid_list *inherited)
{
    *children = (struct children){.inherited = inherited};
    newcomers_init(&children->newcomers);
}

void children_deinit(struct children *children)
{
    newcomers_deinit(&children->newcomers);
    vec_deinit(&children->ids);
    vec_deinit(&children->undecided);
}

void children_toggle_helpers(struct children *children)
{
    children->helper_epoch++;
}

static enum kinship kinship_of(const struct children *children, const struct int_map *known,
                               pid_t id, pid_t *parent)
{
    unsigned epoch = children->helper_epoch;
    struct proc_stat stat;
    if (id == getpid() || int_map_get(known, id) || !proc_read_stat(id, &stat) || stat.is_thread ||
        proc_stat_has_exited(&stat))
        return STRANGER;
    *parent = stat.parent;
    if (int_map_get(known, stat.parent))
        return DESCENDANT;
    // A naming process dies with its parent, so it is never the orphan of another pmp.
    if (!children->inherited || stat.parent != getpid() ||
        strcmp(stat.name, NAMING_CHILD_NAME) == 0)
        return STRANGER;
    vec_each(inherited, children->inherited)
        if (*inherited == id)
            return STRANGER;
    // An orphan of the command, unless pmp has just started it itself.
    return epoch % 2 || epoch != children->helper_epoch ? UNDECIDED : DESCENDANT;
}

void children_find(struct children *children, const struct int_map *known,
                   void (*add)(void *context, pid_t pid), void *context)
{
    newcomers_poll(&children->newcomers, &children->ids);
    vec_each(id, &children->undecided)
        vec_push(&children->ids, *id);
    children->undecided.len = 0;
    CLEANUP(vec_deinit) stranger_list strangers = {0};
    vec_each(id, &children->ids) {
        pid_t parent = 0;
        enum kinship kinship = kinship_of(children, known, *id, &parent);
        if (kinship == DESCENDANT)
            add(context, *id);
        else if (kinship == UNDECIDED)
            vec_push(&children->undecided, *id);
        else if (parent)
            vec_push(&strangers, (struct stranger){*id, parent});
    }
    // Once ids have wrapped around, a child's can come before its parent's.
    for (size_t known_before = 0; known->count > known_before;) {
        known_before = known->count;
        vec_each(stranger, &strangers)
            if (int_map_get(known, stranger->parent) && !int_map_get(known, stranger->id))
                add(context, stranger->id);
    }
}
