%% Keeps one process at one place, and prints Erlang's own account of the calls that lead there as
%% JSON. With the argument "bif" that place is in C, and otherwise it is a loop.
-module(known).
-export([main/0, outer/1]).

outer(How) -> {outer, recurse(3, How)}.

recurse(0, How) -> [lists:map(fun(_) -> {guarded(How)} end, [1])];
recurse(Depth, How) -> [again(Depth - 1, How), Depth].

%% Erlang's own account would list a function that calls itself only once.
again(Depth, How) -> {recurse(Depth, How)}.

guarded(How) ->
    try
        ['größe'(How)]
    catch
        _:_ -> caught
    end.

'größe'(["bif"]) -> [hash(lists:seq(1, 20000))];
'größe'(_) -> [spin(erlang:system_info(wordsize))].

hash([]) -> done;
hash(List) -> hash(case erlang:phash2(List) of -1 -> []; _ -> List end).

spin(-1) -> done;
spin(Turn) -> spin(Turn bxor 1).

describe({Module, Function, Arity, Place}) ->
    io_lib:format("[\"~tp:~tp/~p\", \"~ts\", ~p]",
                  [Module, Function, Arity, proplists:get_value(file, Place, ""),
                   proplists:get_value(line, Place, 0)]).

callers(Process) ->
    {_, Stack} = process_info(Process, current_stacktrace),
    case lists:dropwhile(fun(Frame) -> element(2, Frame) =/= 'größe' end, Stack) of
        [] -> timer:sleep(10), callers(Process);
        Callers -> Callers
    end.

main() ->
    erlang:system_flag(backtrace_depth, 64),
    io:setopts([{encoding, unicode}]),
    Process = spawn(?MODULE, outer, [init:get_plain_arguments()]),
    timer:sleep(100),
    io:format("[~ts]~n", [lists:join(", ", lists:map(fun describe/1, callers(Process)))]),
    timer:sleep(infinity).
