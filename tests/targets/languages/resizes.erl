%% Has its heap, and so its stack, moved all the time. The names are as in churn.erl.
-module(resizes).
-export([main/0]).

naaa(X) -> List = lists:seq(1, X rem 400), erlang:garbage_collect(), [length(List)].
naa(X) -> {naaa(X), naaa(X * 7), erlang:garbage_collect()}.
na(X) -> {naa(X), X}.
n(X) -> {na(X), X}.

loop(X) -> n(X), loop((X + 37) band 65535).

main() -> io:format("ready~n"), loop(0).
