// Two threads that take two mutexes in opposite orders. Each mutex guards what a glibc mutex held
// by the main thread would have in that place.
use std::sync::{Barrier, Mutex};

#[inline(never)]
fn transfer(first: &Mutex<[u64; 4]>, second: &Mutex<[u64; 4]>, both_hold: &Barrier) {
    let from = first.lock().unwrap();
    both_hold.wait();
    second.lock().unwrap()[1] += from[1];
}

fn main() {
    let data = [1 << 32 | u64::from(std::process::id()), 0, 0, 0];
    let (accounts, ledger, both_hold) = (Mutex::new(data), Mutex::new(data), Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| transfer(&accounts, &ledger, &both_hold));
        scope.spawn(|| transfer(&ledger, &accounts, &both_hold));
        println!("ready");
    });
}
