// Spins in a fiber of Boost.Context.
#include "tests/targets/target.h"

#include <boost/context/fiber.hpp>

static volatile long sink;

FRAME void in_fiber()
{
    announce_ready();
    while (sink >= 0)
        sink = sink + 1;
}

int main()
{
    boost::context::fiber([](boost::context::fiber &&caller) {
        in_fiber();
        return std::move(caller);
    }).resume();
}
