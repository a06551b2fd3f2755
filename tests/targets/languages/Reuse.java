import java.nio.charset.StandardCharsets;

/** Loads classes and unloads them. Methods numbered N run under via(N % 3). */
public class Reuse {
    public static class Made implements Runnable {
        static volatile int sink;

        static void inner00000() {
            for (int i = 0; i < 20; i++) sink ^= i;
        }

        static void outer00000() {
            for (int i = 0; i < 20000; i++) inner00000();
        }

        public void run() {
            outer00000();
        }
    }

    static class Loader extends ClassLoader {
        Runnable load(String pattern, int number) throws Exception {
            byte[] code = pattern.replace("er00000", String.format("er%05d", number))
                    .getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    static void via0(Runnable made) { made.run(); }
    static void via1(Runnable made) { made.run(); }
    static void via2(Runnable made) { made.run(); }

    public static void main(String[] arguments) throws Exception {
        String pattern = new String(Reuse.class.getResourceAsStream("Reuse$Made.class").readAllBytes(),
                StandardCharsets.ISO_8859_1);
        System.out.println("ready");
        for (int number = 0; number < 100000; number++) {
            Runnable made = new Loader().load(pattern, number);
            if (number % 3 == 0) via0(made);
            if (number % 3 == 1) via1(made);
            if (number % 3 == 2) via2(made);
            if (number % 5 == 0) System.gc();
        }
    }
}
