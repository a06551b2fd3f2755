// Calls and returns as fast as it can. Each method's name is its caller's and one letter more.
// With an argument, it first waits for input.
public class Churn {
    interface Step {
        int naa(int x);
    }

    static class One implements Step {
        public int naa(int x) {
            return naaa(x) + naaa(x + 1);
        }
    }

    static class Two implements Step {
        public int naa(int x) {
            return naab(x);
        }
    }

    static class Three implements Step {
        public int naa(int x) {
            return x * 3;
        }
    }

    static final Step[] steps = {new One(), new Two(), new Three()};
    static final RuntimeException thrown = new RuntimeException();
    static volatile Object kept;
    static volatile int sink;

    static int naaa(int x) {
        return x ^ sink;
    }

    static int naab(int x) {
        int[] numbers = new int[40];
        kept = numbers.clone();
        return numbers[x & 31];
    }

    static int na(int x) {
        int sum = 0;
        for (Step step : steps)
            sum += step.naa(x);
        return sum;
    }

    static int nbaa(int x) {
        if (x % 512 == 0)
            throw thrown;
        return (int)Math.sin(x);
    }

    static int nba(int x) {
        try {
            return nbaa(x);
        } catch (RuntimeException expected) {
            return x;
        }
    }

    static synchronized long nbb(long a, int b, int c, int d, int e, int f, int g, double h) {
        return a + b + c + d + e + f + g + (long)h;
    }

    static int nb(int x) {
        return nba(x) + (int)nbb(x, 1, 2, 3, 4, 5, 6, 7);
    }

    static void n() {
        for (int turn = 0;; turn++)
            sink = na(turn) + nb(turn);
    }

    public static void main(String[] arguments) throws java.io.IOException {
        sink = Math.abs(0); // loads that class
        System.out.println("ready");
        if (arguments.length > 0)
            System.in.read();
        n();
    }
}
