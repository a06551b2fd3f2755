// Two threads that take two std::mutexes in opposite orders.
#include <atomic>
#include <cstdio>
#include <mutex>
#include <thread>

namespace bank
{
std::mutex savings, checking;
std::atomic<int> holders;

__attribute__((noipa)) void transfer(std::mutex &from, std::mutex &to)
{
    std::lock_guard<std::mutex> first(from);
    for (holders++; holders < 2;)
        std::this_thread::yield();
    std::lock_guard<std::mutex> second(to); // waits: transfer
}
} // namespace bank

int main()
{
    std::thread one(bank::transfer, std::ref(bank::savings), std::ref(bank::checking));
    std::thread two(bank::transfer, std::ref(bank::checking), std::ref(bank::savings));
    std::puts("ready");
    std::fflush(stdout);
    one.join();
    two.join();
}
