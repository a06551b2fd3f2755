#include "pmp/sample/rest.h"

#include "collapse/base/clock.h"

int64_t rest_after_hold(struct hold_budget *budget, int64_t since_ns, int64_t released_ns)
{
    // The promise is a fifth, and a thread feels a hold as a little longer than pmp does.
    enum { TIME_PER_HOLD = 6 };
    // So that one slow hold costs no ticks.
    const int64_t credit_ns = 10 * NS_PER_MS;
    int64_t from_ns =
        budget->repaid_ns > since_ns - credit_ns ? budget->repaid_ns : since_ns - credit_ns;
    budget->repaid_ns = from_ns + TIME_PER_HOLD * (released_ns - since_ns);
    return budget->repaid_ns;
}
