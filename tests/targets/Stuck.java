// A thread in each state, two of them deadlocked. Prints a line once they all are.
package app;

import java.util.concurrent.locks.LockSupport;

public class Stuck {
    static final Object left = new Object(), right = new Object();
    static volatile boolean spins;

    static void spin() {
        while (true)
            spins = true;
    }

    static void rest() {
        while (true)
            LockSupport.park();
    }

    static void cross(Object first, Object second, java.util.concurrent.Phaser both) {
        synchronized (first) {
            both.arriveAndAwaitAdvance();
            synchronized (second) {
            }
        }
    }

    static void start(String name, Runnable work, java.util.List<Thread> all) {
        all.add(new Thread(work, name));
        all.get(all.size() - 1).start();
    }

    public static void main(String[] arguments) throws Exception {
        var both = new java.util.concurrent.Phaser(2);
        var all = new java.util.ArrayList<Thread>();
        start("one", () -> cross(left, right, both), all);
        start("other", () -> cross(right, left, both), all);
        start("odd \"name\" #7", Stuck::rest, all);
        start("busy", Stuck::spin, all);
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        while (threads.findDeadlockedThreads() == null || !spins
                || all.get(2).getState() != Thread.State.WAITING)
            Thread.sleep(10);
        new Exception("no part of any dump").printStackTrace(System.out);
        System.out.println("ready");
        System.in.read();
    }
}
