%% Builds large binaries, for which the JIT calls a shared stub on the scheduler's own stack.
-module(binaries).
-export([main/0, make/1]).

make(Size) -> <<Size:32, 0:(Size * 8), "end">>.

loop() -> put(last, binaries:make(200)), loop().

main() -> io:format("ready~n"), loop().
