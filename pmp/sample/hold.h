// What the ways that use ptrace share: the threads that are attached, each from its interrupt until
// its release.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/sample/running.h"
#include "pmp/trace/tracer.h"

struct holds {
    struct running_reader reader; // first, so that the two have one address
    struct running_client client;
    struct punctuality *punctuality;
    pid_list tids;
    struct int_map request_by_tid;
};

// Fills in the reader's methods, but for `ask`, `await_briefly` and `finish_process`.
void holds_init(struct holds *holds, struct running_client client);
// The methods of those names, for a way that wraps them.
void holds_destroy(struct running_reader *reader);
void holds_check(struct running_reader *reader, struct running_request *request);
void holds_withdraw(struct running_reader *reader, struct running_request *request,
                    enum no_answer why);

// Attaches to the thread and interrupts it. If that fails, so does the request.
void holds_interrupt(struct holds *holds, struct running_request *request);

struct held_thread {
    struct running_request *request;
    struct trace_event event;
    struct running_answer answer;
    int64_t since_ns;
};

// Reads the registers of a thread that has stopped. False if it has died: the request has then
// failed, or will at its next event.
bool holds_take(struct holds *holds, struct running_request *request, struct trace_event event,
                struct held_thread *held);
void holds_answer(struct holds *holds, struct held_thread *held);
void holds_release(struct holds *holds, const struct held_thread *held);
