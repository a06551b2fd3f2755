%% Processes in many kinds of wait. Its arguments are how many idle workers there are, and optionally
%% "busy". On each line of input it prints what process_info says, and then a line with a dot.
-module(tasks).
-export([main/0, worker/0, clogged/0, dive/1, spin/1]).

worker() -> receive stop -> ok end.

clogged() -> receive never -> ok end.

dive(0) -> timer:sleep(infinity);
dive(N) when N rem 2 =:= 0 -> [dive(N - 1)];
dive(N) -> {deeper(N)}.

deeper(N) -> [dive(N - 1), N].

spin(N) -> spin((N + 1) band 65535).

describe(Pid) ->
    Keys = [registered_name, initial_call, status, message_queue_len, current_stacktrace],
    [{_, Name}, {_, First}, {_, Status}, {_, Mailbox}, {_, Stack}] = process_info(Pid, Keys),
    Frames = [io_lib:format(" ~s:~s/~w@~w", [M, F, A, proplists:get_value(line, Where, 0)])
              || {M, F, A, Where} <- Stack],
    Shown = case Name of
                [] -> io_lib:format("~s:~s/~w", tuple_to_list(First));
                _ -> atom_to_list(Name)
            end,
    io:format("~w ~s ~s ~w~s~n", [Pid, Shown, Status, Mailbox, Frames]).

report() ->
    case io:get_line("") of
        eof -> halt();
        _ -> [describe(Pid) || Pid <- processes()], io:format(".~n"), report()
    end.

main() ->
    erlang:system_flag(backtrace_depth, 64),
    [Count | Words] = init:get_plain_arguments(),
    %% So that later pids are large.
    [spawn(fun() -> ok end) || _ <- lists:seq(1, 20000)],
    [spawn(?MODULE, worker, []) || _ <- lists:seq(1, list_to_integer(Count))],
    register(clogged, spawn(?MODULE, clogged, [])),
    [clogged ! {job, N} || N <- lists:seq(1, 537)],
    register('deep-sleeper', spawn(?MODULE, dive, [6])),
    Held = spawn(?MODULE, worker, []),
    [register(spinner, spawn(?MODULE, spin, [0])) || "busy" <- Words],
    timer:sleep(100),
    erlang:suspend_process(Held),
    io:format("ready~n"),
    report().
