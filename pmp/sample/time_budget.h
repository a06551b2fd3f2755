// Keeps work that can wait to a hundredth of a CPU, but allows a short burst of it.
#pragma once

#include "collapse/base/clock.h"

// All zeros has its whole burst to spend.
struct time_budget {
    int64_t repaid_ns; // when all that was spent has been earned again
};

enum { TIME_BUDGET_SHARE = 100, TIME_BUDGET_BURST_NS = 20 * NS_PER_MS };

static inline int64_t time_budget_opens_ns(const struct time_budget *budget)
{
    return budget->repaid_ns - (int64_t)TIME_BUDGET_SHARE * TIME_BUDGET_BURST_NS;
}

static inline void time_budget_spend(struct time_budget *budget, int64_t cost_ns, int64_t now_ns)
{
    budget->repaid_ns =
        (budget->repaid_ns > now_ns ? budget->repaid_ns : now_ns) + TIME_BUDGET_SHARE * cost_ns;
}
