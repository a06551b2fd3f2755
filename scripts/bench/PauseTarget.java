import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** pause_target.c in Java: one busy thread, 30 frames deep, and 20 as deep that sleep. */
public class PauseTarget {
    static final int DEPTH = 30, SLEEPERS = 20, SHORTEST_GAP_NS = 5000;
    static final byte[] KEY = "\nvoluntary_ctxt_switches:\t".getBytes(StandardCharsets.US_ASCII);
    static final long[] pauses = new long[1 << 20];
    static volatile int pauseCount;

    /** Allocates nothing, since a collection would be a pause. */
    static long voluntarySwitches(RandomAccessFile status, byte[] text) throws IOException {
        status.seek(0);
        int at = status.read(text) - KEY.length;
        while (!Arrays.equals(text, at, at + KEY.length, KEY, 0, KEY.length))
            at--;
        long count = 0;
        for (at += KEY.length; text[at] != '\n'; at++)
            count = 10 * count + text[at] - '0';
        return count;
    }

    static void measure() {
        byte[] text = new byte[4096];
        try (RandomAccessFile status = new RandomAccessFile("/proc/thread-self/status", "r")) {
            long switches = voluntarySwitches(status, text);
            for (long now, before = System.nanoTime();; before = now) {
                now = System.nanoTime();
                if (now - before < SHORTEST_GAP_NS)
                    continue;
                long seen = voluntarySwitches(status, text);
                if (seen != switches)
                    pauses[pauseCount++] = now - before;
                switches = seen;
                now = System.nanoTime();
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static void descend(int depth, Runnable leaf) {
        if (depth > 0)
            descend(depth - 1, leaf);
        else
            leaf.run();
    }

    public static void main(String[] arguments) throws IOException {
        for (int i = 0; i <= SLEEPERS; i++) {
            Runnable leaf = i < SLEEPERS ? java.util.concurrent.locks.LockSupport::park
                                         : PauseTarget::measure;
            new Thread(() -> descend(DEPTH - 4, leaf)).start();
        }
        for (int reported = 0; System.in.read() == '\n';) {
            long[] fresh = Arrays.copyOfRange(pauses, reported, pauseCount);
            reported += fresh.length;
            System.out.println("{\"now_ns\": " + System.nanoTime() + ", \"pauses_ns\": "
                               + Arrays.toString(fresh) + "}");
        }
        System.exit(0);
    }
}
