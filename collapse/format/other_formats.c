#include "collapse/format/other_formats.h"

#include "collapse/format/shape.h"

#define FOLD_WITH(tool) "; fold it with " tool " from the FlameGraph scripts"
#define BY_SPEEDSCOPE "; open it in speedscope, and read what that exports"
#define RECORD_INSTEAD "; for a file that pmp reads, record with `pmp -p PID -o FILE.json`"

#define CHROME_TRACE "this is a trace in Chrome's format" BY_SPEEDSCOPE
#define GPERFTOOLS(kind) \
    "this is a gperftools " kind " profile; convert it with `pprof -proto PROGRAM FILE`"
#define MACOS_SAMPLE "this is the report of macOS's sample" FOLD_WITH("stackcollapse-sample.awk")
#define PAGE "this is a page, which pmp cannot read back; record to a .json file too"
#define PERF_REPORT "this is the text of `perf report`; read the output of `perf script` instead"
#define PMP_DUMP                                                   \
    "this is the report of pmp dump, not a profile" RECORD_INSTEAD \
    ", or save the dump with -o FILE.json"
#define SANITIZER "this is a sanitizer's report, whose stacks are not samples of threads"
#define VALGRIND "this is a callgrind or cachegrind profile" BY_SPEEDSCOPE

struct sign {
    const char *mark, *advice;
};

const char *other_format_by_head(struct bytes head)
{
#define MAGIC(bytes) bytes, sizeof(bytes) - 1
    static const struct {
        const char *start;
        size_t size;
        const char *advice;
    } magics[] = {
        {MAGIC("PERFILE2"), "this is perf's binary data; read the output of `perf script` instead"},
        {MAGIC("\177ELF"), "this is a program, not a profile or a core"},
        {MAGIC("\xdc\xdfJSLB"), "this is a binary (JSLB) Firefox profile; save it as JSON instead"},
        {MAGIC("FLR\0"), "this is a Java Flight Recorder (JFR) file; convert it with "
                         "async-profiler's `jfrconv -o collapsed`"},
        {MAGIC("JAVA PROFILE 1."), "this is a Java heap dump; pmp reads the text of jstack"},
        {MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS("CPU")},
        {MAGIC("gmon\1\0"), "this is gprof's gmon.out, which holds no stacks; read it with gprof"},
        {MAGIC("MOJ\3"), "this is Austin's MOJO data; convert it with mojo2austin"},
        {MAGIC("Nettrace\24"), "this is a .NET trace; convert it with "
                               "`dotnet-trace convert --format speedscope`"},
        {MAGIC("MDMP\x93\xa7"), "this is a minidump, not a profile"},
        {MAGIC("LPKSHHRH"), "this is a binary journal; read the output of `journalctl --file`"},
        {MAGIC("<!DOCTYPE"), PAGE},
        {MAGIC("<!doctype"), PAGE},
        {MAGIC("<html"), PAGE},
        {MAGIC("<?xml"), "this is a picture or other XML, which pmp cannot read"},
        {MAGIC("<svg"), "this is a picture, which pmp cannot read back"},
        {MAGIC("\x89PNG"), "this is a picture, which pmp cannot read"},
        {MAGIC("{\"log\":"), "this is Docker's JSON log; read the output of `docker logs` instead"},
        {MAGIC("\4\x22\x4d\x18"), "this is compressed with lz4; pipe it through lz4cat"},
        {MAGIC("PK\3\4"), "this is a zip archive; unpack it first"},
    };
    for (size_t i = 0; i < ARRAY_LEN(magics); i++)
        if (head.size >= magics[i].size && memcmp(head.data, magics[i].start, magics[i].size) == 0)
            return magics[i].advice;
    if (shape_skip((const char *)head.data, "BZh%dAY"))
        return "this is compressed with bzip2; pipe it through bzcat";
    enum { TAR_MAGIC_OFFSET = 257 };
    if (head.size >= 512 && !head.data[TAR_MAGIC_OFFSET - 1] &&
        memcmp(head.data + TAR_MAGIC_OFFSET, "ustar", 5) == 0)
        return "this is a tar archive; unpack it first";
    return NULL;
}

const char *other_format_by_json(struct json root)
{
    static const struct sign members[] = {
        {"traceEvents", CHROME_TRACE},
        {"timeDeltas", "this is a V8 .cpuprofile, from Chrome or Node.js" BY_SPEEDSCOPE},
        {"head", "this is a V8 .cpuprofile or .heapprofile" BY_SPEEDSCOPE},
        {"snapshot", "this is a V8 heap snapshot, which holds no stacks"},
        {"raw_timestamp_deltas", "this is a stackprof profile" BY_SPEEDSCOPE},
        {"threadDump", "this is the JSON of Java's Thread.dump_to_file; pmp reads the text of "
                       "`jcmd PID Thread.print`"},
        {"verdict", PMP_DUMP},
        {"functions", "this is a report, not a profile; give the file that it was made from"},
    };
    for (size_t i = 0; i < ARRAY_LEN(members); i++)
        if (json_get(root, members[i].mark).at)
            return members[i].advice;
    json_each(first, root)
        return json_get(first, "ph").at ? CHROME_TRACE : NULL;
    return NULL;
}

static const char *by_shape(const char *line, const struct sign *signs)
{
    while (signs->mark && !shape_skip(line, signs->mark))
        signs++;
    return signs->advice;
}

const char *other_format_by_title(const char *line)
{
    static const struct sign titles[] = {
        {"Analysis of sampling %*(pid %d)", MACOS_SAMPLE},
        {"Watched for %d.%d s: pid %d", PMP_DUMP},
        {"One look at pid %d", PMP_DUMP},
        {"Core of pid %d", PMP_DUMP},
        {"# callgrind format", VALGRIND},
        {"creator: callgrind-", VALGRIND},
        {"creator: xdebug ", VALGRIND},
        {"desc: I1 cache:", VALGRIND},
        {"heap profile: %d: %d [", GPERFTOOLS("or Go heap")},
        {"heap_v2/%d", "this is a jemalloc heap profile; convert it with `jeprof --collapsed`"},
        {"goroutine profile: total %d", "this is Go's goroutine profile with debug=1; pmp reads "
                                        "debug=2, and the binary one without debug"},
        {"# Overhead ", PERF_REPORT},
        {"# Children Self ", PERF_REPORT},
        {"# tracer: %w", "this is the text of ftrace, which pmp does not read"},
        {"v8-version,%d,", "this is V8's tick log; convert it with `node --prof-process "
                           "--preprocess`, open that in speedscope, and read what it exports"},
        {"==%d==%a: %*Sanitizer", SANITIZER},
        {"WARNING: ThreadSanitizer:", SANITIZER},
        {"----------------- %d -----------------",
         "this is the text of `jhsdb jstack --mixed`; run that without --mixed"},
        {"Exception Type: EXC_", "this is a macOS crash report, which pmp does not read"},
        {0},
    };
    return by_shape(line, titles);
}

const char *other_format_by_hint(const char *line)
{
    static const struct sign hints[] = {
        {"Call graph:", MACOS_SAMPLE},
        {"Attaching %d probe", "this is bpftrace's text" FOLD_WITH("stackcollapse-bpftrace.pl")},
        {"@[", "this is bpftrace's text" FOLD_WITH("stackcollapse-bpftrace.pl")},
        {"%w`%w+0x%x", "this is DTrace's text" FOLD_WITH("stackcollapse.pl")},
        {"Sampling at %d Hertz", "this is the text of BCC's profile; run that with -f to fold it"},
        {"--- %d ns (", "this is async-profiler's text; run that with `-o collapsed`"},
        {"--- Execution profile ---",
         "this is async-profiler's text; run that with `-o collapsed`"},
        {"Flat profile:", "this is gprof's report, which holds no stacks"},
        {"frame #%d: 0x%x", "these are lldb's backtraces; pmp reads gdb's and eu-stack's"},
        {"#%d pc %x ", "these are Android's backtraces, which pmp does not read"},
        {"Python v%d.%d", "this is the text of `py-spy dump`; pmp reads that of "
                          "`py-spy record -f raw`"},
        {"File \"%*\", line %d", "this is a Python traceback, which pmp does not read"},
        {"at %w(%*.java:%d)", "this is a Java stack with no thread's heading, such as an "
                              "exception's; pmp reads the text of jstack"},
        {"=erl_crash_dump:", "this is an Erlang crash dump, which pmp does not read"},
        {0},
    };
    return by_shape(line, hints);
}
