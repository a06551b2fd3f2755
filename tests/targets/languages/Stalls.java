// As stalls.c: four workers share a monitor, which the main thread keeps for each line on stdin.
public class Stalls {
    static final Object table = new Object();
    static int served;

    static void serve() {
        while (true) {
            java.util.concurrent.locks.LockSupport.parkNanos(4_000_000);
            synchronized (table) {
                served++;
            }
        }
    }

    static long checkpoint() throws InterruptedException {
        synchronized (table) {
            long start = System.nanoTime();
            Thread.sleep(800);
            return System.nanoTime() - start;
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 4; i++)
            new Thread(Stalls::serve, "worker").start();
        System.out.println("ready");
        while (System.in.read() >= 0)
            System.out.println(checkpoint());
    }
}
