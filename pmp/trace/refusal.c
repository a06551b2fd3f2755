#include "pmp/trace/refusal.h"

#include "pmp/proc/procfs.h"
#include "pmp/target/live.h"
#include "pmp/target/safe_open.h"
#include "pmp/trace/tracer.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t capabilities(const char *status, const char *set)
{
    return strtoull(proc_field(status, set), NULL, 16);
}

// A status file lists the real, effective, saved and file-system ids.
static bool ids_are_own(const char *own, const char *target, const char *field)
{
    unsigned long own_id = strtoul(proc_field(own, field), NULL, 10);
    char *at = (char *)proc_field(target, field);
    for (int i = 0; i < 3; i++)
        if (strtoul(at, &at, 10) != own_id)
            return false;
    return true;
}

static bool is_32_bit(const char *proc, pid_t pid)
{
    CLEANUP(free_ptr) char *path = mem_printf("%s/%d/exe", proc, pid);
    CLEANUP(close_fd) int fd = safe_open(AT_FDCWD, path);
    unsigned char ident[EI_NIDENT];
    return fd >= 0 && read(fd, ident, sizeof(ident)) == sizeof(ident) &&
           ident[EI_CLASS] == ELFCLASS32;
}

bool refusal_read_facts(const char *proc, pid_t pid, struct refusal_facts *facts)
{
    char own[PROC_STATUS_SIZE], target[PROC_STATUS_SIZE], text[PROC_STAT_SIZE];
    struct proc_stat stat;
    struct stat file;
    CLEANUP(close_fd) int status_fd = proc_open("%s/%d/status", proc, pid);
    if (!proc_reread(status_fd, target, sizeof(target)) || fstat(status_fd, &file) < 0 ||
        !proc_read(own, sizeof(own), "%s/self/status", proc) ||
        !proc_read(text, sizeof(text), "%s/%d/task/%d/stat", proc, pid, pid) ||
        !proc_parse_stat(text, &stat))
        return false;
    *facts = (struct refusal_facts){
        .pid = pid,
        .is_zombie = proc_stat_has_exited(&stat),
        .is_kernel_thread = stat.is_kernel_thread,
        .is_32_bit = is_32_bit(proc, pid),
        .parent = stat.parent,
        .own_uid = strtoul(proc_field(own, "Uid"), NULL, 10),
        .target_uid = strtoul(proc_field(target, "Uid"), NULL, 10),
        .same_ids = ids_are_own(own, target, "Uid") && ids_are_own(own, target, "Gid"),
        .has_more_capabilities = capabilities(target, "CapPrm") & ~capabilities(own, "CapPrm"),
        .has_cap_sys_ptrace = capabilities(own, "CapEff") >> CAP_SYS_PTRACE & 1,
    };
    // The files of a process that is not dumpable belong to root.
    facts->is_dumpable = file.st_uid == facts->target_uid;
    if (proc_read(text, sizeof(text), "%s/sys/kernel/yama/ptrace_scope", proc))
        facts->yama_scope = (int)strtol(text, NULL, 10);
    facts->in_other_user_namespace =
        proc_read(text, sizeof(text), "%s/self/uid_map", proc) && !strstr(text, "4294967295");
    return true;
}

static const char add_capability[] =
    "add it with 'docker run --cap-add SYS_PTRACE' or 'docker exec --privileged'; in Kubernetes, "
    "with 'kubectl debug --profile=general' or securityContext.capabilities";

static struct error *explain_permission(const struct refusal_facts *facts)
{
    if (facts->yama_scope >= 3)
        return error_new("Yama forbids all tracing (kernel.yama.ptrace_scope is 3); only a reboot "
                         "with a lower value changes that");
    if (facts->has_cap_sys_ptrace && facts->in_other_user_namespace)
        return error_new("it lies outside pmp's user namespace; run pmp on the host");
    if (facts->has_cap_sys_ptrace)
        return error_new("a security module (AppArmor, SELinux or Landlock) forbids tracing it; "
                         "the kernel's audit log names the rule to relax");
    if (facts->own_uid == 0)
        return error_new("pmp is root but lacks CAP_SYS_PTRACE, as in most containers; %s",
                         add_capability);
    if (facts->target_uid != facts->own_uid)
        return error_new("it belongs to another user (uid %u); run pmp with sudo",
                         facts->target_uid);
    if (!facts->same_ids || facts->has_more_capabilities)
        return error_new("it has privileges that pmp lacks (setuid, another group, or "
                         "capabilities); run pmp with sudo");
    if (!facts->is_dumpable)
        return error_new("it is not dumpable (it changed its user, or called "
                         "prctl(PR_SET_DUMPABLE, 0)); run pmp with sudo");
    if (facts->yama_scope == 2)
        return error_new("Yama lets only root trace (kernel.yama.ptrace_scope is 2); run pmp with "
                         "sudo");
    if (facts->yama_scope == 1)
        return error_new("Yama lets a user trace only descendants (kernel.yama.ptrace_scope is 1); "
                         "run pmp with sudo, start the program with 'pmp -- COMMAND', or run "
                         "'sudo sysctl kernel.yama.ptrace_scope=0'");
    return error_new("a security module or a sandbox forbids tracing it; run pmp with sudo, "
                     "outside the sandbox");
}

static struct error *explain(const struct refusal_facts *facts)
{
    if (facts->is_kernel_thread)
        return error_new("it is a kernel thread, with no user stack; use perf, or read "
                         "/proc/%d/stack",
                         facts->pid);
    if (facts->is_zombie)
        return error_new("it is a zombie: it has exited, and its parent has not waited for it; "
                         "see why with 'pmp dump -p %d'",
                         facts->parent);
    if (facts->ptrace_is_filtered)
        return error_new("a seccomp filter forbids ptrace to pmp; run it outside the sandbox, or "
                         "start the container with --cap-add SYS_PTRACE or "
                         "--security-opt seccomp=unconfined; --stops never does without it");
    if (facts->memory_is_forbidden)
        return explain_permission(facts);
    if (facts->is_32_bit)
        return error_new("it is a 32-bit program, and pmp unwinds only " MACHINE_NAME
                         "; use perf or gdb");
    return NULL;
}

struct error *refusal_explain(const struct refusal_facts *facts)
{
    return error_wrap(explain(facts), "cannot profile process %d", facts->pid);
}

static bool memory_is_forbidden(pid_t pid)
{
    // The leader may have exited, so ask through the newest thread.
    CLEANUP(close_fd) int task_dir = proc_open("/proc/%d/task", pid);
    CLEANUP(vec_deinit) pid_list tids = {0};
    struct proc_stat stat;
    bool is_headless = proc_read_stat(pid, &stat) && proc_stat_is_dead(&stat) &&
                       proc_list_ids(task_dir, &tids) && tids.len;
    struct live_target live = live_target(pid, is_headless ? *vec_last(&tids) : pid);
    return live_target_is_forbidden(&live);
}

struct error *refusal_check(pid_t pid, bool needs_ptrace)
{
    struct refusal_facts facts;
    if (!refusal_read_facts("/proc", pid, &facts))
        return NULL;
    facts.memory_is_forbidden = memory_is_forbidden(pid);
    facts.ptrace_is_filtered = needs_ptrace && !tracer_is_available();
    return refusal_explain(&facts);
}

struct error *refusal_check_own(bool needs_ptrace)
{
    struct refusal_facts facts;
    if (!refusal_read_facts("/proc", getpid(), &facts))
        return NULL;
    facts.memory_is_forbidden = facts.yama_scope > (facts.has_cap_sys_ptrace ? 2 : 1);
    facts.ptrace_is_filtered = needs_ptrace && !tracer_is_available();
    return error_wrap(explain(&facts), "cannot profile a command");
}

bool refusal_is_privileged(void)
{
    char own[PROC_STATUS_SIZE];
    return proc_read(own, sizeof(own), "/proc/self/status") &&
           capabilities(own, "CapEff") >> CAP_SYS_PTRACE & 1;
}
