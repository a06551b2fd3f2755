%% Processes that start, wake and end as fast as they can. Each function's name is its caller's and
%% one letter more, and no call is a tail call. They sleep in three places, since a process that only
%% yields is seldom caught there.
-module(swarm).
-export([main/0, worker/1, other/0]).

naa() -> erlang:yield(), lists:seq(1, 100).
nab() -> receive after 1 -> ok end.
na() -> A = naa(), B = nab(), {A, B}.
nba() -> erlang:yield(), ok.
nbb() -> receive after 1 -> ok end.
nb() -> [nba(), nba(), nbb()].
n(Turn) when Turn rem 3 =:= 0 -> {na()};
n(Turn) when Turn rem 3 =:= 1 -> [nb()];
n(_) -> receive after 1 -> ok end.

%% These end at once, and leave their records to the workers and to each other.
other() -> [other_step(), spawn(?MODULE, other, [])].
other_step() -> [lists:seq(1, 50)].

worker(0) -> spawn(?MODULE, worker, [50]);
worker(Turn) -> n(Turn), worker(Turn - 1).

main() ->
    [spawn(?MODULE, worker, [Turn]) || Turn <- lists:seq(1, 64)],
    spawn(?MODULE, other, []),
    io:format("ready~n"),
    timer:sleep(infinity).
