// Parks threads in many kinds of frame, and prints the JVM's own account of each as JSON.
// Run it with -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames.
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.*;

public class Known {
    static final Semaphore arrived = new Semaphore(0);
    static final Object monitor = new Object();
    static volatile int sink;

    static void park() {
        arrived.release();
        while (true)
            LockSupport.park();
    }

    static int inlinedLeaf() {
        LockSupport.park();
        return sink;
    }

    static int inlinedMiddle() {
        return inlinedLeaf() + 1;
    }

    static int compiled() {
        return inlinedMiddle() + 2;
    }

    static void inCompiled() {
        for (int turn = 0; turn < 30000; turn++) {
            LockSupport.unpark(Thread.currentThread());
            sink = compiled();
        }
        arrived.release();
        while (true)
            sink = compiled();
    }

    static class Shape {
        int sides() {
            return 0;
        }
    }

    static class Late extends Shape {
        int sides() {
            return 3;
        }
    }

    static Shape shape = new Shape();

    // Loading Late throws its code away while a thread is parked in it.
    static int trusting() {
        LockSupport.park();
        return shape.sides();
    }

    static void inDeoptimized() {
        for (int turn = 0; turn < 30000; turn++) {
            LockSupport.unpark(Thread.currentThread());
            sink = trusting();
        }
        arrived.release();
        while (true)
            sink = trusting();
    }

    static void inRecursion𝒳(int depth) {
        if (depth == 0)
            park();
        inRecursion𝒳(depth - 1);
    }

    static void inStream() {
        Stream.of(1).map(number -> {
            park();
            return number;
        }).collect(Collectors.toList());
    }

    static void inMonitor() {
        arrived.release();
        synchronized (monitor) {
            sink++;
        }
    }

    static class Größe {
        static {
            park();
        }
    }

    static void inInitializer() {
        new Größe();
    }

    static void inReflection() throws Exception {
        Known.class.getDeclaredMethod("park").invoke(null);
    }

    static void inAccept() throws Exception {
        java.net.ServerSocket server =
            new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress());
        arrived.release();
        server.accept();
    }

    static void inSleep() throws Exception {
        arrived.release();
        Thread.sleep(1L << 40);
    }

    interface Job {
        void run() throws Exception;
    }

    static final List<Thread> threads = new ArrayList<>();

    static void start(String name, Job job) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception trouble) {
                throw new RuntimeException(trouble);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        threads.add(thread);
        arrived.acquire();
    }

    static String describe(StackTraceElement frame) {
        return String.format("[\"%s.%s\", \"%s\", %d]", frame.getClassName(), frame.getMethodName(),
                             Objects.toString(frame.getFileName(), ""), Math.max(frame.getLineNumber(), 0));
    }

    static String describeAll() {
        return threads.stream()
            .map(thread -> "\"" + thread.getName() + "\": " +
                 Arrays.stream(thread.getStackTrace()).map(Known::describe).collect(Collectors.toList()))
            .collect(Collectors.joining(", ", "{", "}"));
    }

    static void settle() throws Exception {
        for (String before = null; !describeAll().equals(before); Thread.sleep(100))
            before = describeAll();
    }

    public static void main(String[] arguments) throws Exception {
        synchronized (monitor) {
            start("compiled", Known::inCompiled);
            start("deoptimized", Known::inDeoptimized);
            start("recursion", () -> inRecursion𝒳(200));
            start("stream", Known::inStream);
            start("monitor", Known::inMonitor);
            start("initializer", Known::inInitializer);
            start("reflection", Known::inReflection);
            start("accept", Known::inAccept);
            start("sleep", Known::inSleep);
            settle();
            Class.forName("Known$Late").getDeclaredConstructor().newInstance();
            System.out.write((describeAll() + "\n").getBytes("UTF-8"));
            System.out.flush();
            System.in.read();
        }
    }
}
