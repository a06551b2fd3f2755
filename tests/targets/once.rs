// One thread runs an initialiser that never ends, and another waits for its result.
use std::sync::{mpsc, Once};

static SETUP: Once = Once::new();

fn main() {
    let (_sender, receiver) = mpsc::channel::<()>();
    SETUP.call_once(|| {
        let waiter = std::thread::Builder::new().name("waiter".into());
        waiter.spawn(|| SETUP.call_once(|| ())).unwrap();
        println!("ready");
        receiver.recv().unwrap();
    });
}
