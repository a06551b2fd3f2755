// The call chain of chain.c in Rust.
use std::io::Read;

static mut TURNS: u64 = 0;

#[inline(always)]
fn count() {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(TURNS), 1) }
}

#[inline(never)]
fn leaf(blocks: bool) {
    println!("ready");
    while !blocks {
        count();
    }
    let _ = std::io::stdin().read(&mut [0]);
    count();
}

struct Link;

impl Link {
    #[inline(always)]
    fn inlined(&self, blocks: bool) {
        leaf(blocks);
        count();
    }
}

#[inline(never)]
fn middle(blocks: bool) {
    Link.inlined(blocks);
    count();
}

#[inline(never)]
fn outer(blocks: bool) {
    middle(blocks);
    count();
}

fn main() {
    outer(std::env::args().any(|word| word == "block"));
    count();
}
