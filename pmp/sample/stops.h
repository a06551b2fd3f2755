// The choices of --stops.
#pragma once

enum stops {
    STOPS_AUTO,    // a snapshot where one can be had; no more stops of a thread that one has harmed
    STOPS_RUNNING, // a stop for every running thread
    STOPS_NEVER,
    STOPS_ALL, // of all threads together
};
