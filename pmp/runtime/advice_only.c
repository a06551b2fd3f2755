// The runtimes for which pmp has only advice.
#include "pmp/runtime/rows.h"

const struct runtime dotnet_runtime = {
    .name = ".NET",
    .kind = RUNTIME_JIT,
    .modules = PATTERNS("libcoreclr.so"),
    .advice = ".NET frames have no names; start it with DOTNET_PerfMapEnabled=1",
};

const struct runtime ruby_runtime = {
    .name = "Ruby",
    .kind = RUNTIME_INTERPRETER,
    .modules = PATTERNS("ruby", "ruby[0-9]*", "libruby*"),
    .advice = "these are the Ruby interpreter's own frames; for the script's, use rbspy",
};

const struct runtime perl_runtime = {
    .name = "Perl",
    .kind = RUNTIME_INTERPRETER,
    .modules = PATTERNS("perl", "perl5*", "libperl.so*"),
    .advice = "these are the Perl interpreter's own frames; for the script's, use Devel::NYTProf",
};

const struct runtime php_runtime = {
    .name = "PHP",
    .kind = RUNTIME_INTERPRETER,
    .modules = PATTERNS("php", "php[0-9-]*", "libphp*"),
    .advice = "these are the PHP interpreter's own frames; for the script's, use phpspy or Excimer",
};
