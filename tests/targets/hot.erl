%% Spends its time in one function.
-module(hot).
-export([main/0]).

hot_function(0, Sum) -> Sum;
hot_function(N, Sum) -> hot_function(N - 1, (Sum * 31 + N) band 16#ffff).

loop(Sum) -> loop(hot_function(1000000, Sum)).

main() ->
    io:format("ready~n"),
    loop(0).
