// Threads and monitors, in the way that its argument names.
import java.util.concurrent.CountDownLatch;

public class Locks {
    static final Object a = new Object(), b = new Object(), c = new Object();
    static final CountDownLatch started = new CountDownLatch(3);
    static volatile long sink;

    static void start(String name, Runnable body) {
        new Thread(body, name).start();
    }

    static void transfer(Object source, Object destination) {
        synchronized (source) {
            started.countDown();
            while (started.getCount() > 0)
                Thread.yield();
            synchronized (destination) {
                sink++;
            }
        }
    }

    static void burn(long turns) {
        for (long turn = 0; turn < turns; turn++)
            sink += turn;
    }

    static void work(int turns) {
        while (true) {
            synchronized (a) {
                synchronized (b) {
                    burn(turns);
                }
            }
            synchronized (b) {
                burn(turns);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("cycle")) {
            start("first", () -> transfer(a, b));
            start("second", () -> transfer(b, c));
            start("third", () -> transfer(c, a));
            started.await();
            start("late", () -> transfer(a, b));
        } else if (arguments[0].equals("hot")) {
            start("hot", () -> burn(Long.MAX_VALUE));
        } else if (arguments[0].equals("busy")) {
            for (int i = 0; i < 6; i++) {
                int turns = 10 << (3 * i);
                start("worker" + i, () -> work(turns));
            }
        }
        Thread.sleep(200);
        System.out.println("ready");
        System.in.read();
    }
}
