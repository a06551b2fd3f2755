// Spends 70% of its time under `most`, and 30% under `least`.
public class Split {
    static volatile long sink;

    static void work(long turns) {
        long state = sink;
        for (long turn = 0; turn < turns; turn++)
            state = state * 31 + (state >>> 7) + turn;
        sink = state;
    }

    static void most() {
        for (int i = 0; i < 7; i++)
            work(20000);
    }

    static void least() {
        for (int i = 0; i < 3; i++)
            work(20000);
    }

    public static void main(String[] arguments) {
        for (int round = 0;; round++) {
            if (round == 500)
                System.out.println("ready");
            most();
            least();
        }
    }
}
