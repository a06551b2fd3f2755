/** Nearly all the time is in `heavy`, for which the compiler keeps no record; `cheap` has one. */
public class Siblings {
    static long sink, stamp;

    static void cheap() {
        stamp = new Object().hashCode();
    }

    static long heavy(long state) {
        for (int turn = 0; turn < 500; turn++)
            state = state * state + (state >>> 13);
        return state;
    }

    static long run(long state) {
        for (int turn = 0; turn < 100; turn++) {
            cheap();
            state = heavy(state);
        }
        return state;
    }

    public static void main(String[] arguments) {
        for (int round = 0;; round++) {
            if (round == 3000)
                System.out.println("ready");
            sink = run(sink);
        }
    }
}
