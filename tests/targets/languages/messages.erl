%% Two processes that send a message to and fro, so each receive has to fetch it from its queue.
-module(messages).
-export([main/0]).

take() -> receive From -> From end.

answer() -> take() ! self(), answer().

main() ->
    io:format("ready~n"),
    spawn(fun answer/0) ! self(),
    answer().
